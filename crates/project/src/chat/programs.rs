//! Looks for the programs of a project's tools, before a conversation needs them.

use tackroom_core::Diagnostic;
use tackroom_host::{Sandbox, Shell, Site};

use crate::{ConfigSpec, Error, Home, Machine, Project, Result};

impl Project {
    /// One for each tool that cannot start. None of them is run.
    pub(crate) async fn missing_programs(&self, machine: &Machine) -> Result<Vec<Diagnostic>> {
        let tools = ConfigSpec::read(&self.root)?.tools;
        let scripts = tools.iter().filter_map(|(name, tool)| Some((name, tool.script()?)));
        let (scripts, mut missing) = (Vec::from_iter(scripts), Vec::new());
        if scripts.is_empty() {
            return Ok(missing);
        }
        let (home, root) = (Home::open(&machine.state)?, &self.root);
        let (state, scratch) = (home.path(), &home.path().join("tools"));
        let site = Site { workspace: root, checkout: root, state, scratch, sandbox: &Sandbox::Off };
        let shell = Shell::new(&self.host_on(machine), site);
        let shell = shell.map_err(|error| Error::Unusable(error.to_string()))?;
        for (name, script) in scripts {
            let lack = tackroom_check::lacks_program(script, &shell).await;
            missing.extend(lack.map_err(Error::Unusable)?.map(|what| {
                let error = script.span.error(format!("tool `{name}` cannot start: {what}"));
                error.help("a tool's command runs in the project's folder, with your PATH")
            }));
        }
        Ok(missing)
    }
}
