//! The manual, held to the program: its commands run, its files load, and its links lead somewhere.

mod commands;
mod files;
mod links;
mod shop;

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

struct Page {
    /// From the root of the repository.
    path: String,
    text: String,
}

impl Page {
    fn read(path: &str) -> Self {
        Self { path: path.to_owned(), text: fs::read_to_string(root().join(path)).unwrap() }
    }

    /// The README, and then what is in docs/.
    fn all() -> Vec<Self> {
        let names = fs::read_dir(root().join("docs")).unwrap().map(|it| it.unwrap().file_name());
        let paths = names.map(|name| format!("docs/{}", name.display()));
        let mut paths = Vec::from_iter(paths.filter(|path| path.ends_with(".md")));
        paths.sort();
        paths.insert(0, "README.md".to_owned());
        paths.iter().map(|path| Self::read(path)).collect()
    }

    /// The text of each code block in that language.
    fn blocks(&self, language: &str) -> Vec<String> {
        let (mut events, mut blocks) = (Parser::new(&self.text), Vec::new());
        while let Some(event) = events.next() {
            if event == Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language.into()))) {
                let text = events.by_ref().map_while(|event| match event {
                    Event::Text(text) => Some(text.into_string()),
                    _ => None,
                });
                blocks.push(text.collect());
            }
        }
        blocks
    }
}
