//! What checks may look at.

use std::fmt;

use futures::future::BoxFuture;
use serde_json::Value;
use tackroom_core::{Activity, Globs, Redactor, Schema, Scope, TreeId};
use tackroom_host::Shell;
use tackroom_host::git::{Change, Desk};

use crate::Memo;

/// The project's `test` and `test_files`.
#[derive(Clone, Debug, Default)]
pub struct Tests {
    pub command: Option<String>,
    pub files: Globs,
}

/// One model call without tools: a prompt, and the schema that its answer must fit.
pub type Grader<'a> =
    dyn Fn(String, Schema) -> BoxFuture<'a, Result<Value, String>> + Send + Sync + 'a;

pub struct Evidence<'a> {
    /// Its files are `after`, and are again when a check returns.
    pub desk: &'a Desk,
    /// Writable, with the step's inputs and a time limit.
    pub shell: &'a Shell,
    pub before: &'a TreeId,
    pub after: &'a TreeId,
    pub changes: &'a [Change],
    /// Of all attempts of the visit, or of the whole run for a flow's own checks.
    pub trace: &'a [Activity],
    /// The step's rendered prompt.
    pub task: &'a str,
    /// The final answer, or the output as JSON if there is no text.
    pub answer: &'a str,
    pub scope: &'a Scope,
    /// Working time so far.
    pub seconds: f64,
    pub redactor: &'a Redactor,
    pub memo: &'a Memo,
    /// A digest of the step's folder and inputs, on which a `run` check may depend.
    pub inputs_key: &'a str,
    pub grader: Option<&'a Grader<'a>>,
}

impl fmt::Debug for Evidence<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Evidence").field("before", self.before).field("after", self.after))
            .finish_non_exhaustive()
    }
}
