//! Names of things, each its own type so that one cannot be passed for another.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(id: impl Into<String>) -> Self {
                Self(id.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

id! {
    /// One execution of a flow.
    RunId
}
id! {
    /// A step's path from the run's own flow: ids joined by `/`, which no id may contain.
    StepId
}
id! {
    /// A git tree: the whole content of a workspace at one moment.
    TreeId
}
id! {
    /// A git commit.
    CommitId
}

impl StepId {
    /// The id that its own flow knows it by.
    pub fn name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }

    /// The path of the step that it is directly inside.
    pub fn parent(&self) -> Option<&str> {
        self.0.rsplit_once('/').map(|(parent, _)| parent)
    }

    /// How many steps it is inside.
    pub fn depth(&self) -> usize {
        self.0.matches('/').count()
    }

    /// Whether `other` is this step, or lies anywhere inside it.
    pub fn holds(&self, other: &Self) -> bool {
        other.0.strip_prefix(&self.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// The path of `inner` as a step inside this one.
    #[must_use]
    pub fn join(&self, inner: &Self) -> Self {
        Self(format!("{self}/{inner}"))
    }
}

impl CommitId {
    /// The prefix that people read.
    pub fn short(&self) -> &str {
        self.0.get(..10).unwrap_or(&self.0)
    }
}
