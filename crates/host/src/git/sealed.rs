//! The files that are plain in the user's checkout and encrypted in git, as git-crypt keeps them.

use std::path::PathBuf;

use super::cli::{self, Call};
use super::{Repository, Result};

#[derive(Debug)]
pub struct Sealed {
    pub path: PathBuf,
    pub filter: String,
}

impl Repository {
    /// The tracked files whose filter works both ways and is required, as those that encrypt are.
    pub async fn sealed(&self) -> Result<Vec<Sealed>> {
        let filters = &self.settings.filters;
        let seals = |name: &[u8]| {
            let filter = filters.get(name).filter(|_| name != b"lfs");
            filter.is_some_and(|it| it.is_required && it.is_two_way())
        };
        if !filters.keys().any(|name| seals(name)) {
            return Ok(Vec::new());
        }
        let git = self.git();
        let listing = git.call("ls-files -z").run().await?;
        let paths = Vec::from_iter(cli::records(&listing).map(cli::path));
        let names = filters_of(git.call("check-attr"), &paths).await?;
        let sealed = paths.into_iter().zip(names).filter(|(_, name)| seals(name));
        Ok(sealed.map(|(path, name)| Sealed { path, filter: cli::text(&name) }).collect())
    }
}

/// The value of the attribute `filter` for each of `paths`, in order.
pub(super) async fn filters_of(check_attr: Call<'_>, paths: &[PathBuf]) -> Result<Vec<Vec<u8>>> {
    let call = check_attr.arg("-z").arg("--stdin").arg("filter");
    let answer = call.input(cli::terminated(paths)).run().await?;
    Ok(answer.split(|&byte| byte == 0).skip(2).step_by(3).map(<[u8]>::to_vec).collect())
}
