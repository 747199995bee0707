//! `init --chat`: a chat agent with one use case, which works at once on a scripted model.

use tackroom_core::Diagnostic;

use super::Files;
use super::schemas::with_reference;
use crate::chat::nearest;
use crate::config::{FILE, FOLDER};
use crate::{Machine, Result};

const FILES: [(&str, &str); 4] = [
    (FILE, include_str!("../../starter/chat/tackroom.yaml")),
    (".tackroom/replies.yaml", include_str!("../../starter/chat/replies.yaml")),
    (
        ".tackroom/usecases/return_order.yaml",
        include_str!("../../starter/chat/usecases/return_order.yaml"),
    ),
    (".tackroom/evals/returns.yaml", include_str!("../../starter/chat/evals/returns.yaml")),
];

/// Writes at the root of the repository, where `eval` looks, or here if there is none.
pub async fn init_chat(machine: &Machine) -> Result<Files> {
    let repository = machine.repository().await.ok();
    let root = repository.as_ref().map_or_else(|| nearest(&machine.dir), |it| it.root());
    if root.join(FILE).exists() {
        let error = Diagnostic::new(format!(
            "{} is there already, and the chat agent needs its own `model` and `tools` in it",
            root.join(FILE).display()
        ));
        let help = format!(
            "run this in an empty folder outside the project, and copy from the {FOLDER}/ that it writes"
        );
        return Err(error.help(help).into());
    }
    let mut files = Files::default();
    for (path, text) in FILES {
        files.write(root, path, &with_reference(path, text.to_owned()))?;
    }
    files.refresh_schemas(root)?;
    Ok(files)
}
