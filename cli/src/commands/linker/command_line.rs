//! Reading and rewriting the C linker's arguments.

use super::inputs::Input;
use anyhow::{Context, Result};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

/// rustc moves a command line that is too long into a file: an argument a line, with backslashes as escapes.
pub fn expand(arguments: &[OsString]) -> Result<Vec<OsString>> {
    let [only] = arguments else { return Ok(arguments.to_vec()) };
    let Some(path) = only.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes) else { return Ok(arguments.to_vec()) };
    let text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (mut bytes, mut expanded, mut argument) = (text.into_iter(), Vec::new(), Vec::new());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\n' => expanded.push(OsString::from_vec(std::mem::take(&mut argument))),
            b'\\' => argument.extend(bytes.next()),
            _ => argument.push(byte),
        }
    }
    Ok(expanded)
}

pub fn to_response_file(arguments: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for argument in arguments {
        for &byte in argument.as_bytes() {
            if byte.is_ascii_whitespace() || b"\\'\"".contains(&byte) {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.push(b'\n');
    }
    text
}

/// Puts each input's prepared files in its place, and the derivatives before the first of them.
pub fn substitute(
    arguments: &[OsString],
    inputs: &[Input],
    replacements: Vec<Vec<PathBuf>>,
    mut derivatives: Vec<PathBuf>,
) -> Vec<OsString> {
    let (mut rewritten, mut takes_whole_archives) = (Vec::<OsString>::new(), false);
    for ((argument, input), files) in arguments.iter().zip(inputs).zip(replacements) {
        if argument.to_string_lossy().ends_with("-whole-archive") {
            takes_whole_archives = !argument.to_string_lossy().ends_with("-no-whole-archive");
        }
        let files = files.into_iter().map(OsString::from);
        match input {
            Input::Other | Input::Std(_) => rewritten.push(argument.clone()),
            Input::Archive(_) if !takes_whole_archives => {
                rewritten.push("-Wl,--start-lib".into());
                rewritten.extend(files);
                rewritten.push("-Wl,--end-lib".into());
            }
            Input::Archive(_) | Input::Object(_) => {
                rewritten.extend(derivatives.drain(..).map(OsString::from).chain(files))
            }
        }
    }
    rewritten
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn response_files_keep_awkward_arguments() {
        let arguments = ["-o", "a b/it's \"x\"", "back\\slash", "two\nlines"].map(OsString::from);
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, to_response_file(&arguments)).unwrap();
        assert_eq!(expand(&[format!("@{}", file.path().display()).into()]).unwrap(), arguments);
    }
}
