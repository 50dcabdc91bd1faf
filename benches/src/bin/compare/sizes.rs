//! How the time and memory of a build grow with the code that is differentiated.

use std::fs;
use std::path::Path;
use std::time::{Instant, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};

use crate::project::{Project, build_tool};

pub fn measure(target: &Path) -> Result<()> {
    let project = Project::create(target.join("compare/with-gradient"), build_tool(target)?.into())?;
    println!("\nA release build of one function with N statements `v[i] = v[i - 1] + v[0] * c`");
    // The first builds the dependencies.
    for (count, is_reported) in [(10, false), (3_000, true), (30_000, true)] {
        // A number from the clock, so that no cache has seen this loss.
        let shift = UNIX_EPOCH.elapsed()?.subsec_micros();
        let statements: String = (1..=count).map(|i| format!("v[{i}] = v[{}] + v[0] * c;\n", i - 1)).collect();
        let loss = format!(
            "fn loss(x: f64, c: f64) -> f64 {{ let mut v = vec![x; {count} + 1];\n{statements}v[{count}] + {shift}.0 }}"
        );
        let main =
            r#"fn main() { let c = std::hint::black_box(2.0); print!("{}", zymase::grad(|&x| loss(x, c), &1.0)); }"#;
        fs::write(project.folder.join("src/main.rs"), format!("{loss}\n{main}"))?;
        let start = Instant::now();
        let output = project.runner("release").env("ZYMASE_TIMINGS", "1").output()?;
        let (whole, messages) = (start.elapsed(), String::from_utf8_lossy(&output.stderr));
        ensure!(output.stdout == (1 + 2 * count).to_string().as_bytes(), "the gradient is wrong:\n{messages}");
        let link =
            messages.lines().find_map(|line| line.split_once("the link took ")).context("no timings were printed")?.1;
        if is_reported {
            println!("  N = {count:6}: Zymase took {link}; with rustc, {whole:.1?}");
        }
    }
    Ok(())
}
