//! A run's title and branch, made from its task.

use tackroom_core::{RunId, text};
use tackroom_host::git::Repository;

const TITLE_CHARS: usize = 68;
const SLUG_CHARS: usize = 40;

pub(crate) fn title(task: &str, flow: &str) -> String {
    let title = text::headline(task, TITLE_CHARS).replace(char::is_control, " ");
    if title.is_empty() { format!("Run the {flow} flow") } else { title }
}

/// Git cannot have a branch and a folder of branches of the same name.
pub(super) async fn branch_prefix(repository: &Repository) -> &'static str {
    if repository.branch_tip("tackroom").await.is_ok() { "tackroom-" } else { "tackroom/" }
}

pub(super) fn branch(prefix: &str, issue: Option<&str>, title: &str, run: &RunId) -> String {
    format!("{prefix}{}{run}", slug(&format!("{} {title}", issue.unwrap_or_default())))
}

/// Words that each end in `-`, made only of what every git, shell and file system takes as it is.
pub(crate) fn slug(title: &str) -> String {
    let title = title.to_ascii_lowercase();
    let mut slug = String::new();
    for word in title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        if slug.len() + word.len() > SLUG_CHARS {
            break;
        }
        slug.extend([word, "-"]);
    }
    slug
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_task_gives_a_plain_branch_name() {
        let name = |task| branch("tackroom/", None, &title(task, "fix"), &RunId::new("id"));
        assert_eq!(name("\n  --Fix \"a/b..c\" 🎉 $(x).lock\nmore"), "tackroom/fix-a-b-c-x-lock-id");
        assert_eq!(name("修复"), "tackroom/id");
        assert_eq!(name(""), "tackroom/run-the-fix-flow-id");
    }
}
