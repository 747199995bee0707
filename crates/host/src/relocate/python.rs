//! Keeps the user's Python and its packages, but has it import the workspace's code.
//!
//! An editable install can point at the checkout in many ways, from any interpreter. So rather
//! than look for one, every Python gets a `sitecustomize` module that redirects the imports.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tackroom_core::Digest;

use super::Relocation;
use crate::role::quoted;
use crate::{Environment, ShellError};

const SITECUSTOMIZE: &str = include_str!("sitecustomize.py");

/// What test commands call, often as `PYTHONPATH=. pytest`, which would lose the module.
const LAUNCHERS: [&str; 4] = ["coverage", "pytest", "python", "python3"];

/// Whether this folder of programs belongs to a virtualenv or a conda environment.
pub(super) fn is_environment(bin: &Path) -> bool {
    let marked = |root: &Path| root.join("pyvenv.cfg").exists() || root.join("conda-meta").exists();
    bin.is_absolute() && bin.parent().is_some_and(marked)
}

pub(super) fn relocate(
    relocation: &Relocation<'_>,
    environment: Environment,
) -> Result<Environment, ShellError> {
    let site = relocation.site;
    let store = site.state.join("python");
    let module = install(&store, &[("sitecustomize.py", SITECUSTOMIZE.into())])?;

    let mut path = Vec::new();
    for dir in environment.paths("PATH") {
        if !dir.starts_with(site.workspace) && is_environment(&dir) {
            let launchers: Vec<_> = (LAUNCHERS.into_iter().filter(|name| dir.join(name).exists()))
                .map(|name| (name, launcher(&module, &dir.join(name))))
                .collect();
            path.push(install(&store, &launchers)?);
        }
        path.push(dir);
    }
    let python_path = [vec![module], environment.paths("PYTHONPATH")].concat();

    // Installers write to the environment that these name, which is the user's.
    let mut environment = environment.without("VIRTUAL_ENV");
    if environment.path("UV_PROJECT_ENVIRONMENT").is_some() {
        environment = environment.without("UV_PROJECT_ENVIRONMENT");
    }
    Ok(environment
        .with_paths("PATH", path)
        .with_paths("PYTHONPATH", python_path)
        .with("TACKROOM_CHECKOUT", &relocation.real_checkout)
        .with("TACKROOM_WORKSPACE", &relocation.real_workspace)
        // Bytecode is judged by a file's size and its time in seconds, which a swapped tree can match.
        .with("PYTHONDONTWRITEBYTECODE", "1"))
}

fn launcher(module: &Path, program: &Path) -> Vec<u8> {
    let parts: [&[u8]; _] = [
        b"#!/bin/sh\nexport PYTHONPATH=",
        &quoted(module.as_os_str()),
        b"\"${PYTHONPATH:+:$PYTHONPATH}\"\nexec ",
        &quoted(program.as_os_str()),
        b" \"$@\"\n",
    ];
    parts.concat()
}

/// A folder of these files, named after their content. Runs share it, and none can write it.
fn install(store: &Path, files: &[(&str, Vec<u8>)]) -> Result<PathBuf, ShellError> {
    let digest = files.iter().map(|(_, content)| content).fold(Digest::default(), Digest::part);
    let dir = store.join(&digest.finish()[..16]);
    let write = || -> io::Result<()> {
        fs::create_dir_all(&dir)?;
        for (name, content) in files {
            // Compared, not just looked for: a power cut can leave a file empty.
            if fs::read(dir.join(name)).ok().as_ref() != Some(content) {
                let draft = tempfile::NamedTempFile::new_in(&dir)?.into_temp_path();
                fs::write(&draft, content)?;
                fs::set_permissions(&draft, Permissions::from_mode(0o700))?;
                draft.persist(dir.join(name))?;
            }
        }
        Ok(())
    };
    write().map_err(ShellError::at(&dir))?;
    Ok(dir)
}
