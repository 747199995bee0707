//! Skills in `.agents/skills`: the model sees a line about each, and loads the rest when it needs to.

use std::collections::BTreeMap;

use serde::Deserialize;
use tackroom_core::{Activity, Source, text, yaml};

use super::tools::{Files, Start};

const FOLDER: &str = ".agents/skills";

/// The limit that the skill format sets.
const MAX_DESCRIPTION_CHARS: usize = 1024;

#[derive(Deserialize)]
struct FrontMatter {
    description: String,
}

#[derive(Debug, Default)]
pub(super) struct Skills {
    /// By the name of its folder.
    descriptions: BTreeMap<String, String>,
    problems: Vec<String>,
}

impl Skills {
    pub(super) fn find(files: &Files) -> Self {
        let mut skills = Self::default();
        for name in files.list(FOLDER).unwrap_or_default() {
            let name = name.trim_end_matches('/');
            match describe(files, &file_of(name)) {
                Ok(description) => drop(skills.descriptions.insert(name.to_owned(), description)),
                Err(_) if !files.has(file_of(name)) => {}
                Err(why) => {
                    skills.problems.push(format!("the skill `{name}` is not offered: {why}"))
                }
            }
        }
        skills
    }

    pub(super) fn is_empty(&self) -> bool {
        self.descriptions.is_empty()
    }

    /// The list for the model, and a notice for each skill that could not be read.
    pub(super) fn announce(&self) -> Vec<Activity> {
        let lines = self.descriptions.iter().map(|(name, about)| format!("\n- {name}: {about}"));
        let text = format!(
            "Call load_skill when one of these fits the task:{}",
            lines.collect::<String>()
        );
        let list = Activity::Instructions { source: FOLDER.to_owned(), text };
        let notices = self.problems.iter().map(|text| Activity::Notice { text: text.clone() });
        (!self.is_empty()).then_some(list).into_iter().chain(notices).collect()
    }

    pub(super) fn load(&self, files: &Files, name: &str, room: usize) -> Result<String, String> {
        if !self.descriptions.contains_key(name) {
            let known: Vec<_> = self.descriptions.keys().map(String::as_str).collect();
            return Err(format!("There is no skill `{name}`. Choose from: {}.", known.join(", ")));
        }
        let file = file_of(name);
        let page = files.read(&file, Start::default(), room)?;
        Ok(format!("From {file}; paths in it are relative to its folder.\n{}", page.plain()))
    }
}

fn file_of(name: &str) -> String {
    format!("{FOLDER}/{name}/SKILL.md")
}

fn describe(files: &Files, file: &str) -> Result<String, String> {
    let source = Source::new(file, &String::from_utf8_lossy(&files.load(&files.locate(file)?)?));
    let front = source.text().split_once("\n---").filter(|_| source.text().starts_with("---"));
    let (front, _) = front
        .ok_or_else(|| format!("{file} must start with a `description` between `---` lines"))?;
    let front: FrontMatter = yaml::parse(&Source::new(file, front)).map_err(|e| e.to_string())?;
    Ok(text::headline(&front.description.replace('\n', " "), MAX_DESCRIPTION_CHARS))
}
