//! The commits that trials start from, and what all those trials share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tackroom_core::{CommitId, TreeId};
use tokio::sync::{OnceCell, Semaphore};

use super::bed::Spares;
use super::stencil::Stencil;
use crate::git::{Repository, Result, disk};

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Seed(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    nursery: Repository,
    base: (CommitId, TreeId),
    tip: (CommitId, TreeId),
    objects: PathBuf,
    packed: OnceCell<()>,
    memory: Arc<Semaphore>,
    stencil: OnceCell<Option<Stencil>>,
    spares: Spares,
}

impl Seed {
    /// It may use a folder of its own in `dir`, and as many bytes as `memory` has permits.
    pub(super) async fn commit(
        nursery: &Repository,
        tree: &TreeId,
        work: Option<&TreeId>,
        dir: &Path,
        memory: &Arc<Semaphore>,
    ) -> Result<Self> {
        let base = (nursery.commit(tree, None, "Initial commit").await?, tree.clone());
        let tip = match work {
            Some(work) => (nursery.commit(work, Some(&base.0), "Work so far").await?, work.clone()),
            None => base.clone(),
        };
        let dir = dir.join(tip.0.as_str());
        Ok(Self(Arc::new(Shared {
            nursery: nursery.clone(),
            base,
            tip,
            objects: dir.join("objects"),
            packed: OnceCell::new(),
            memory: memory.clone(),
            stencil: OnceCell::new(),
            spares: Spares::new(dir),
        })))
    }

    /// The parentless commit.
    pub fn base(&self) -> &CommitId {
        &self.0.base.0
    }

    pub fn base_tree(&self) -> &TreeId {
        &self.0.base.1
    }

    /// The commit that a trial starts on.
    pub fn tip(&self) -> &CommitId {
        &self.0.tip.0
    }

    pub fn tip_tree(&self) -> &TreeId {
        &self.0.tip.1
    }

    /// The nursery's, which holds both commits.
    pub fn repository(&self) -> &Repository {
        &self.0.nursery
    }

    pub(super) fn checkout(&self) -> &Repository {
        self.0.nursery.checkout()
    }

    pub(super) fn spares(&self) -> &Spares {
        &self.0.spares
    }

    /// A folder of this seed's objects alone. Were a trial to borrow the nursery's, `git fsck`
    /// would list the user's later commits, and the answer to the case among them.
    pub(super) async fn objects(&self) -> Result<&Path> {
        let Shared { nursery, objects, packed, .. } = &*self.0;
        let pack = async || {
            disk::make_folder(&objects.join("pack"))?;
            let git = nursery.git();
            let call = git.call("pack-objects --revs --quiet --window=0 --threads=1");
            let call = call.arg(objects.join("pack/pack")).input(format!("{}\n", self.tip()));
            call.run().await.map(drop)
        };
        packed.get_or_try_init(|| Box::pin(pack())).await?;
        Ok(objects)
    }

    /// `None` if the files are too many, or need git to write them.
    pub(super) async fn stencil(&self) -> Result<Option<&Stencil>> {
        let Shared { nursery, memory, stencil, .. } = &*self.0;
        let cut = || Box::pin(Stencil::cut(nursery, self, memory));
        Ok(stencil.get_or_try_init(cut).await?.as_ref())
    }
}
