//! Folds the base commit's attributes into one `info/attributes`, which outranks any
//! `.gitattributes` that an agent writes. `GIT_ATTR_SOURCE` is not in git 2.39, and would leave
//! filters on.

use std::collections::BTreeSet;

use super::view::Rules;
use crate::git::cli;

/// Unsets every attribute that changes content on its way in or out of git.
const RESET: &[u8] = b"[attr]binary -diff -merge -text\n\
    * !text !eol !crlf !ident !filter !working-tree-encoding\n";

const MACRO: &[u8] = b"[attr]";

/// `files` run from the weakest to the strongest. A filter is kept only if it `runs`.
pub(super) fn flatten(files: &[Rules], runs: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    let (mut lines, mut names) = (Vec::new(), BTreeSet::new());
    for file in files {
        let folder = cli::bytes(&file.folder);
        for line in file.text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii) {
            let is_misplaced = line.starts_with(MACRO) && !folder.is_empty();
            if matches!(line.first(), None | Some(b'#' | b'!')) || is_misplaced {
                continue;
            }
            let (pattern, attributes) = line.split_at(pattern_length(line));
            lines.extend(relocate(pattern, folder));
            for attribute in attributes.split(u8::is_ascii_whitespace).filter(|a| !a.is_empty()) {
                names.extend(is_plain(attribute).then_some(attribute));
                lines.push(b' ');
                let is_off = attribute.strip_prefix(b"filter=").is_some_and(|name| !runs(name));
                lines.extend(if is_off { &b"!filter"[..] } else { attribute });
            }
            lines.push(b'\n');
        }
    }
    // Or the agent could define `text` as a macro that sets something else.
    let pinned: Vec<_> = names.iter().flat_map(|name| [MACRO, name, b"\n"].concat()).collect();
    [&pinned, RESET, &lines].concat()
}

fn is_plain(attribute: &[u8]) -> bool {
    !matches!(attribute.first(), Some(b'-' | b'!')) && !attribute.contains(&b'=')
}

fn pattern_length(line: &[u8]) -> usize {
    let mut escaped = false;
    let closes = |&byte: &u8| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    };
    let quoted = line.strip_prefix(b"\"").and_then(|rest| rest.iter().position(closes));
    let plain = || line.iter().position(u8::is_ascii_whitespace);
    quoted.map(|at| at + 2).or_else(plain).unwrap_or(line.len())
}

/// The pattern that means at the root what `pattern` means in `folder`.
fn relocate(pattern: &[u8], folder: &[u8]) -> Vec<u8> {
    if folder.is_empty() {
        return pattern.to_vec();
    }
    let pattern = if pattern.starts_with(b"\"") { pattern.to_vec() } else { cli::quoted(pattern) };
    let opened = &pattern[1..];
    let mut prefix = vec![b'/'];
    for &byte in folder {
        prefix.extend(b"*?[\\".contains(&byte).then_some(b'\\'));
        prefix.push(byte);
    }
    prefix.extend_from_slice(if opened.contains(&b'/') { b"/" } else { b"/**/" });
    let mut relocated = cli::quoted(&prefix);
    relocated.pop();
    relocated.extend(opened.strip_prefix(b"/").unwrap_or(opened));
    relocated
}
