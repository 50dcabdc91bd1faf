//! Link-time optimisation: derivatives across translation units.

use crate::errors::assert_stops;
use crate::{Scratch, attempt, plugin, printed, succeed};
use std::process::Command;

fn link(scratch: &Scratch, flags: &str, with_plugin: bool) -> Command {
    let mut command = scratch.command("clang-22", &format!("-fuse-ld=lld-22 -lm {flags}"));
    command.args(
        with_plugin.then(|| ["-Xlinker".to_owned(), format!("--load-pass-plugin={}", plugin())]).into_iter().flatten(),
    );
    command
}

#[test]
fn derivatives_cross_files_and_see_their_unoptimized_code() {
    for level in ["-O0", "-O2 -g"] {
        let scratch = Scratch::new();
        for source in ["linked/main.c", "linked/model.c", "linked/rules.c"] {
            succeed(&mut scratch.clang(source, &format!("-c -flto -DUNOPTIMIZED {level}")));
        }
        assert_eq!(succeed(&mut link(&scratch, &format!("-flto {level} main.o model.o rules.o"), true)), "");
        scratch.check();
    }
}

#[test]
fn the_plugin_may_be_in_the_linker_alone() {
    let scratch = Scratch::new();
    for source in ["linked/main.c", "linked/model.c", "linked/rules.c"] {
        succeed(&mut scratch.plain_clang(22, source, "-c -flto -O2"));
    }
    let link_with_warning = || {
        let text = succeed(&mut link(&scratch, "-flto -O2 main.o model.o rules.o", true));
        assert!(text.matches("warning: ").count() == 1 && text.contains("without the plugin"), "{text}");
        scratch.check();
    };
    link_with_warning();

    // Or in some of the compilations.
    succeed(&mut scratch.clang("linked/rules.c", "-c -flto -O2"));
    link_with_warning();
    succeed(&mut scratch.plain_clang(22, "linked/rules.c", "-c -flto -O2"));
    succeed(&mut scratch.clang("linked/main.c", "-c -flto -O2"));
    link_with_warning();

    succeed(&mut scratch.plain_clang(22, "linked/rules.c", "-c -flto -O2 -g -Dused="));
    let output = attempt(&mut link(&scratch, "-flto -O2 main.o model.o rules.o", true));
    let text = printed(&output);
    assert!(!output.status.success() && text.contains("rules.c:7:") && text.contains("was dropped"), "{text}");
}

#[test]
fn weak_functions_and_namesakes_are_right_or_refused() {
    let (scratch, source) = (Scratch::new(), "replaced.c");
    succeed(&mut scratch.plain_clang(22, source, "-std=c11 -DOTHER -c -o other.o"));
    assert_eq!(succeed(&mut scratch.clang(source, "-std=c11 -O2 -g other.o -lm")), "");
    assert_stops(&scratch, source);
    scratch.check();

    succeed(&mut scratch.clang(source, "-std=c11 -DOTHER -O2 -flto -c -o other.o"));
    succeed(&mut scratch.clang(source, "-std=c11 -DLINKED -O2 -flto -c -o main.o"));
    assert_eq!(succeed(&mut link(&scratch, "-flto main.o other.o", true)), "");
    scratch.check();
}

#[test]
fn a_file_that_stands_alone_needs_no_plugin_in_the_linker() {
    for lto in ["-flto", "-flto=thin"] {
        let scratch = Scratch::new();
        succeed(&mut scratch.clang("rules.c", &format!("-c -O2 {lto}")));
        succeed(&mut link(&scratch, &format!("{lto} rules.o"), false));
        scratch.check();
    }
}

#[test]
fn a_link_that_lacks_the_plugin_or_a_file_says_so() {
    let scratch = Scratch::new();
    for source in ["linked/main.c", "linked/model.c", "linked/rules.c"] {
        succeed(&mut scratch.clang(source, "-c -flto -O2 -g"));
    }
    let output = attempt(&mut link(&scratch, "-flto main.o model.o rules.o", false));
    assert!(!output.status.success() && printed(&output).contains("--load-pass-plugin="), "{}", printed(&output));

    succeed(&mut scratch.plain_clang(22, "linked/model.c", "-c -O2"));
    let output = attempt(&mut link(&scratch, "-flto main.o model.o rules.o", true));
    let text = printed(&output);
    assert!(!output.status.success() && text.contains("main.c:") && text.contains("code is not available"), "{text}");
}
