//! Rules that are compiled as part of the crate that they are for (`ad-pass/rules/`).

/// The files that `cargo-ad` adds to one package, by their paths under `ad-pass/rules/`, with their texts.
pub struct Sources {
    pub package: &'static str,
    pub files: &'static [(&'static str, &'static str)],
}

/// `sources!("package": "folder/file" ...)`. Every package gets the files that all rules use.
macro_rules! sources {
    ($package:literal: $($file:literal)*) => {
        $crate::libraries::Sources {
            package: $package,
            files: &[
                ("common/rules", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/support/abi/rules.rs"))),
                sources!(@ "common/attach"),
                sources!(@ "common/floats"),
                $(sources!(@ $file)),*
            ],
        }
    };
    (@ $file:literal) => {
        ($file, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/rules/", $file, ".rs")))
    };
}

pub(in crate::libraries) use sources;

/// The path below `src/`, if the file is one of that crate's. A user's own folder may have the same name.
pub fn file_in<'a>(path: &'a str, name: &str) -> Option<&'a str> {
    let (folder, file) = path.rsplit_once("/src/")?;
    let (_, package) =
        ["registry/src/", "git/checkouts/", "vendor/"].iter().find_map(|store| folder.split_once(store))?;
    package.contains(name).then_some(file)
}
