//! The steps of setting a bench up that are the same in a checkout and on a worker.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU32;

use tackroom_core::{Globs, Redactor, RunId};
use tackroom_eval::sampling::Arm;
use tackroom_host::git::{Nursery, Repository};
use tackroom_host::{Lock, Shell, Site, secrets_in_files};

use super::{Bench, Grounds};
use crate::evals::version::{Version, Yard};
use crate::{Error, Home, Machine, Project, Result};

/// A yard that is locked, and waits for its harness.
pub(in crate::evals) struct Footing<'a> {
    pub(in crate::evals) yard: Yard,
    machine: &'a Machine,
    home: &'a Home,
    id: RunId,
    lock: Lock,
    /// Of files that are encrypted in git, which a harness or a fixture holds as they are on disk.
    secrets: Vec<String>,
}

impl<'a> Footing<'a> {
    pub(in crate::evals) async fn lay(
        machine: &'a Machine,
        home: &'a Home,
        checkout: Repository,
        globs: Globs,
    ) -> Result<Self> {
        let id = (machine.new_id)();
        let (dir, lock) = home.yard(&id).await?;
        let checkout = checkout.with_host(&machine.host.clone().holding(&lock));
        let nursery = Nursery::open(&checkout, &dir.join("nursery")).await?;
        let sealed = checkout.sealed().await?.into_iter().map(|file| file.path);
        let secrets = secrets_in_files(checkout.root(), sealed);
        Ok(Self { yard: Yard { checkout, nursery, dir, globs }, machine, home, id, lock, secrets })
    }

    pub(in crate::evals) fn bench(
        self,
        candidate: Version,
        agent: Option<&str>,
        grounds: Grounds,
    ) -> Result<Bench> {
        let Self { yard, machine, home, id, lock, secrets } = self;
        let frozen = Project::load(&candidate.root, machine.host.environment(), agent)?;
        let host = frozen.host_on(machine).holding(&lock);
        let (state, scratch) = (home.path().to_owned(), yard.dir.join("scratch"));
        let site = Site {
            workspace: &scratch,
            checkout: yard.checkout.root(),
            state: &state,
            scratch: &scratch,
            sandbox: &frozen.rig.sandbox,
        };
        let shell = Shell::new(&host, site).map_err(|error| Error::Unusable(error.to_string()))?;
        Ok(Bench {
            arms: BTreeMap::from([(Arm::Candidate, (candidate, frozen.into()))]),
            checkout: yard.checkout.root().to_owned(),
            yard,
            grounds,
            agent: agent.map(str::to_owned),
            machine: machine.clone(),
            id,
            begun: AtomicU32::new(0),
            state,
            redactor: Redactor::new(host.secrets()).and(secrets),
            host,
            shell,
            _lock: lock,
        })
    }
}
