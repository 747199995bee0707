//! What a line of shell does, as far as its syntax shows.

use std::path::Path;

use tree_sitter::Node;

use crate::syntax;

const MAX_DEPTH: usize = 64;

/// Options by which the common test runners change what they print, and not what they run.
const OUTPUT_OPTIONS: [&str; 8] =
    ["-q", "-qq", "-v", "-vv", "--quiet", "--verbose", "--no-color", "--no-fail-fast"];

/// Commands that change what later commands of the same shell mean, or whether they run.
const STEERING: [&str; 12] = [
    "alias", "cd", "eval", "exec", "exit", "export", "declare", "popd", "pushd", "return", "trap",
    "unset",
];

const INTERPRETERS: [&str; 6] = ["bash", "node", "python", "python3", "sh", "tsx"];

/// Programs that no option makes write to a file.
const READERS: [&str; 23] = [
    ":", "basename", "cat", "cd", "cmp", "cut", "date", "diff", "dirname", "du", "echo", "false",
    "grep", "head", "ls", "nl", "printf", "pwd", "stat", "tail", "test", "true", "wc",
];

/// Git commands that leave the working files alone.
const GIT_READERS: [&str; 9] =
    ["add", "blame", "diff", "grep", "log", "ls-files", "rev-parse", "show", "status"];

#[derive(Clone, Debug)]
pub(crate) struct Script {
    source: String,
    calls: Vec<Call>,
    /// It holds something not understood here, such as a function or a syntax error.
    opaque: bool,
    redirects_to_file: bool,
}

/// One simple command.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) assignments: Vec<String>,
    pub(crate) words: Vec<String>,
    /// The script cannot succeed unless this ran and succeeded.
    decisive: bool,
}

impl Script {
    pub(crate) fn parse(source: &str) -> Self {
        let source = source.trim();
        let mut script = Self {
            source: source.to_owned(),
            calls: Vec::new(),
            opaque: true,
            redirects_to_file: false,
        };
        if let Some(tree) = syntax::parse(tree_sitter_bash::LANGUAGE, source) {
            script.opaque = tree.root_node().has_error();
            script.visit(tree.root_node(), true, 0);
        }
        script
    }

    pub(crate) fn source(&self) -> &str {
        &self.source
    }

    pub(crate) fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// Its first calls, for as long as each must succeed and names its program plainly.
    pub(crate) fn required_calls(&self) -> impl Iterator<Item = &Call> {
        let is_plain = |call: &Call| {
            !call.assignments.iter().any(|it| it.starts_with("PATH="))
                && call
                    .words
                    .first()
                    .is_some_and(|it| !it.contains(['$', '`', '~', '*', '?', '[', '=']))
        };
        let calls = self.calls.iter().enumerate().take_while(move |(index, call)| {
            !self.opaque && is_plain(call) && (*index == 0 || call.decisive)
        });
        calls.map(|(_, call)| call)
    }

    /// Its first call, if it cannot succeed without that.
    pub(crate) fn needed_first(&self) -> Option<&Call> {
        self.required_calls().next().filter(|call| call.decisive)
    }

    /// The same, given that it starts in `folder`, so that a `cd` to there goes nowhere.
    pub(crate) fn starting_in(mut self, folder: &Path) -> Self {
        for call in &mut self.calls {
            if let [cd, target] = call.words.as_mut_slice()
                && cd == "cd"
                && Path::new(target) == folder
            {
                ".".clone_into(target);
            }
        }
        self
    }

    /// Whether its success proves that all of `test` ran and passed.
    pub(crate) fn runs(&self, test: &Self) -> bool {
        self.after(test).is_some()
    }

    /// Like [`Self::runs`], with no file changed afterwards.
    pub(crate) fn ends_with(&self, test: &Self) -> bool {
        self.after(test).is_some_and(|later| later.iter().all(Call::only_reads))
    }

    /// True only if it is certain that no file changed.
    pub(crate) fn only_reads(&self) -> bool {
        !self.opaque && !self.redirects_to_file && self.calls.iter().all(Call::only_reads)
    }

    /// The calls that follow its last whole run of `test`.
    fn after(&self, test: &Self) -> Option<&[Call]> {
        if self.source == test.source {
            return Some(&[]);
        }
        if self.opaque || test.opaque || test.calls.is_empty() {
            return None;
        }
        let is_test = |calls: &[Call]| calls.iter().zip(&test.calls).all(|(it, test)| it.is(test));
        let start = self.calls.windows(test.calls.len()).rposition(is_test)?;
        let later = &self.calls[start + test.calls.len()..];
        // A redirection after the tests could be an edit, and is not told from one of their output.
        let edited = self.redirects_to_file && !later.is_empty();
        (!edited && !self.calls[..start].iter().any(Call::steers)).then_some(later)
    }

    fn visit(&mut self, node: Node<'_>, decisive: bool, depth: usize) {
        if depth > MAX_DEPTH {
            self.opaque = true;
            return;
        }
        let parts: Vec<_> = node.named_children(&mut node.walk()).collect();
        let parts: Vec<_> = parts.into_iter().filter(|part| part.kind() != "comment").collect();
        let followed_by =
            |part: Node<'_>, token| part.next_sibling().is_some_and(|it| it.kind() == token);
        let either = parts.first().is_some_and(|first| followed_by(*first, "||"));
        match node.kind() {
            "command" | "declaration_command" | "unset_command" => self.call(node, decisive),
            "variable_assignment" if node.parent().is_some_and(|it| it.kind() != "command") => {
                let assignments = vec![self.word(node)];
                self.calls.push(Call { assignments, words: Vec::new(), decisive });
            }
            "file_redirect" => self.redirect(node),
            "function_definition" => self.opaque = true,
            _ => {}
        }
        for (index, &part) in parts.iter().enumerate() {
            let last = index + 1 == parts.len();
            let decides = match node.kind() {
                "program" | "subshell" | "compound_statement" => last && !followed_by(part, "&"),
                "list" => !either,
                "pipeline" => last || self.has_pipefail(),
                "redirected_statement" => index == 0 && !parts.iter().copied().any(hides_failure),
                _ => false,
            };
            self.visit(part, decisive && decides, depth + 1);
        }
    }

    fn call(&mut self, node: Node<'_>, decisive: bool) {
        let mut call = Call { assignments: Vec::new(), words: Vec::new(), decisive };
        for part in node.children(&mut node.walk()) {
            match part.kind() {
                "variable_assignment" if call.words.is_empty() => {
                    call.assignments.push(self.word(part));
                }
                "file_redirect" | "herestring_redirect" => {}
                _ => call.words.push(self.word(part)),
            }
        }
        self.calls.push(call);
    }

    fn redirect(&mut self, node: Node<'_>) {
        let mut cursor = node.walk();
        let targets: Vec<_> = node.children_by_field_name("destination", &mut cursor).collect();
        let Some((target, arguments)) = targets.split_first() else { return };
        let operator = target.prev_sibling().map_or("", |operator| operator.kind());
        let harmless = operator == "<"
            || self.word(*target) == "/dev/null"
            || (operator == ">&" && target.kind() == "number");
        self.redirects_to_file |= !harmless;
        // The grammar hangs the arguments that follow a redirection under it.
        let arguments: Vec<_> = arguments.iter().map(|argument| self.word(*argument)).collect();
        if let Some(call) = self.calls.last_mut() {
            call.words.extend(arguments);
        }
    }

    fn has_pipefail(&self) -> bool {
        let latest = self.calls.iter().rev().find_map(|call| match call.words.as_slice() {
            [set, .., flags, name] if set == "set" && name == "pipefail" => Some(flags),
            _ => None,
        });
        latest.is_some_and(|flags| flags.starts_with('-'))
    }

    /// A word without its quotes. Nothing in it is expanded.
    fn word(&self, node: Node<'_>) -> String {
        let text = self.source.get(node.byte_range()).unwrap_or_default();
        match shlex::split(text).as_deref() {
            Some([word]) => word.clone(),
            _ => text.to_owned(),
        }
    }
}

/// The grammar hangs the `| …` or `|| …` that follows `<<END` under the here-document.
fn hides_failure(part: Node<'_>) -> bool {
    let mut cursor = part.walk();
    part.kind() == "heredoc_redirect"
        && part.children(&mut cursor).any(|it| matches!(it.kind(), "pipeline" | "||"))
}

impl Call {
    /// The program's name, without its folder.
    pub(crate) fn program(&self) -> &str {
        let name = self.words.first().and_then(|path| Path::new(path).file_name()?.to_str());
        name.unwrap_or_default()
    }

    pub(crate) fn arguments(&self) -> Vec<&str> {
        self.words.iter().skip(1).map(String::as_str).collect()
    }

    /// The file that it runs, if it names one by its path or hands it to an interpreter.
    pub(crate) fn script_file(&self) -> Option<&str> {
        match self.words.as_slice() {
            [_, file, ..] if INTERPRETERS.contains(&self.program()) => Some(file),
            [file, ..] if file.contains('/') => Some(file),
            _ => None,
        }
    }

    fn is(&self, test: &Self) -> bool {
        let words = match self.words.as_slice() {
            _ if self.words.first() == test.words.first() => &self.words,
            [time, rest @ ..] if time == "time" => rest,
            [timeout, _, rest @ ..] if timeout == "timeout" => rest,
            words => words,
        };
        let same_run = |extra: &[String]| extra.iter().all(|it| OUTPUT_OPTIONS.contains(&&**it));
        (self.decisive || !test.decisive)
            && self.assignments == test.assignments
            && words.strip_prefix(test.words.as_slice()).is_some_and(same_run)
    }

    fn steers(&self) -> bool {
        match self.words.as_slice() {
            [] => true,
            [cd, folder] if cd == "cd" => !matches!(folder.as_str(), "." | "./" | "$PWD"),
            [program, ..] => STEERING.contains(&program.as_str()),
        }
    }

    fn only_reads(&self) -> bool {
        let words: Vec<_> = self.words.iter().map(String::as_str).collect();
        let has =
            |options: &[&str]| words.iter().any(|it| options.iter().any(|o| it.starts_with(o)));
        let is_range = |script: &str| {
            script.strip_suffix('p').is_some_and(|lines| {
                lines.chars().all(|c| c.is_ascii_digit() || c == ',' || c == '$')
            })
        };
        self.assignments.is_empty()
            && match words.as_slice() {
                ["git", "--no-pager", command, ..] | ["git", command, ..] => {
                    GIT_READERS.contains(command) && !has(&["--output", "--open-files", "-O"])
                }
                ["sed", "-n", script, files @ ..] => {
                    is_range(script) && !files.iter().any(|file| file.starts_with('-'))
                }
                ["rg", ..] => !has(&["--pre"]),
                ["find", ..] => !has(&["-delete", "-exec", "-ok", "-fprint", "-fls"]),
                [program, ..] => READERS.contains(program),
                [] => false,
            }
    }
}
