//! One use case, checked against its own fields and the project's tools.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use tackroom_core::{Diagnostic, Diagnostics, Expr, Source, Span, Spanned, yaml};

use super::catalog::Catalog;
use super::knowledge::{self, Passage};
use super::names::{Names, fields_read};
use super::spec::{ActionSpec, Keys, LookupSpec, PolicySpec, Then, UseCaseSpec, unplaced};
use super::wording::Wording;
use super::{Field, Lookup, known_tool};
use crate::Backend;
use crate::command::Command;

pub(crate) const DEFAULT_QUEUE: &str = "default";

#[derive(Debug)]
pub(crate) struct UseCase {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) examples: Vec<String>,
    pub(crate) fields: Vec<Field>,
    pub(crate) form: Option<Lookup>,
    pub(crate) catalogs: IndexMap<String, Catalog>,
    pub(crate) prefill: Option<Lookup>,
    pub(crate) knowledge: Vec<Passage>,
    pub(crate) policies: Vec<Policy>,
    pub(crate) action: Action,
    pub(crate) replies: Replies,
    pub(super) files: Vec<PathBuf>,
}

#[derive(Debug)]
pub(crate) struct Policy {
    pub(crate) when: Expr,
    /// The fields that it reads. `None` stands for all of them.
    pub(crate) reads: Vec<Option<String>>,
    pub(crate) then: Then,
    pub(crate) reason: Option<String>,
    pub(crate) queue: String,
}

#[derive(Debug)]
pub(crate) enum Action {
    None,
    Tool { name: String, needs_consent: bool },
    Handoff { queue: String },
}

#[derive(Debug)]
pub(crate) struct Replies {
    pub(crate) confirm: Option<Wording>,
    pub(crate) ok: Option<Wording>,
    pub(crate) failed: Option<Wording>,
}

impl UseCase {
    pub(super) fn read(
        source: &Source,
        root: &Path,
        tools: &dyn Backend,
    ) -> Result<Self, Diagnostics> {
        let spec: UseCaseSpec = yaml::parse(source)?;
        let mut found = Diagnostics::default();
        let name = found.take(name_of(source)).unwrap_or_default();
        if spec.description.trim().is_empty() {
            found.push(spec.description.span.error("a use case needs a description"));
        }
        // Without all its fields, every expression that reads one would seem wrong too.
        let fields = fields_of(&spec)?;

        let mut roots = vec!["fields", "selected", "user"];
        roots.extend(spec.prefill.is_some().then_some("prefill"));
        let names = Names { roots: &roots, fields: &fields, has_form: spec.form.is_some() };
        let mut files = Vec::new();
        let mut catalogs = IndexMap::new();
        for (name, catalog) in &spec.catalogs {
            let first_use = fields.iter().position(|field| field.catalog() == Some(name));
            if first_use.is_none() && spec.form.is_none() {
                let unused = catalog.span.key(name).error("no field chooses from this catalog");
                found.push(unused.help(format!("give one `catalog: {name}`")));
            }
            let earlier = asked_for(&fields[..first_use.unwrap_or(fields.len())]);
            let names = Names { fields: &earlier, has_form: false, ..names };
            let catalog = Catalog::new(catalog, root, tools, names, &mut files);
            catalogs.extend(found.take(catalog).map(|catalog| (name.clone(), catalog)));
        }
        let asked = asked_for(&fields);
        let mut lookup = |spec: &Option<LookupSpec>, fields: &[Field]| {
            let LookupSpec { tool, with } = spec.as_ref()?;
            found.take(Lookup::new(
                tool,
                with,
                tools,
                Names { roots: &[], fields, has_form: false },
            ))
        };
        let (form, prefill) = (lookup(&spec.form, &asked), lookup(&spec.prefill, &[]));

        let after = [&roots[..], &["result"]].concat();
        let after = if spec.action.is_some() { names.seeing(&after) } else { names };
        let mut wording =
            |text: &Option<Spanned<String>>, names| found.take(Wording::new(text.as_ref()?, names));
        let replies = Replies {
            confirm: wording(&spec.replies.confirm, names),
            ok: wording(&spec.replies.ok, after),
            failed: wording(&spec.replies.failed, after),
        };
        let policies =
            spec.policies.iter().filter_map(|it| found.take(Policy::new(it, names))).collect();
        let knowledge =
            found.take(knowledge::read(&spec.knowledge, root, &mut files)).unwrap_or_default();
        let action = spec.action.as_ref().and_then(|it| found.take(Action::new(it, tools, names)));
        found.or(Self {
            name,
            description: spec.description.trim().to_owned(),
            examples: spec.examples,
            action: action.unwrap_or(Action::None),
            fields,
            form,
            catalogs,
            prefill,
            knowledge,
            policies,
            replies,
            files,
        })
    }

    /// Whether a message that starts it may hold more for the model to find.
    pub(crate) fn has_more_to_read(&self) -> bool {
        !self.fields.is_empty() || self.form.is_some() || !self.knowledge.is_empty()
    }

    /// It only answers questions.
    pub(crate) fn is_reference(&self) -> bool {
        matches!(self.action, Action::None) && self.fields.is_empty() && !self.knowledge.is_empty()
    }

    pub(super) fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        self.policies.iter().filter_map(|policy| {
            let may_lack = |field: &&Field| !field.is_required && field.default.is_none();
            let is_read = |field: &&Field| policy.reads.iter().flatten().any(|id| *id == field.id);
            let id = &self.fields.iter().filter(may_lack).find(is_read)?.id;
            let risk =
                format!("without the optional `{id}` this cannot be judged, and goes to a person");
            let warning =
                policy.when.span().error(risk).help(format!("begin with `has(fields.{id}) &&`"));
            (!policy.when.source().contains("has(")).then_some(warning)
        })
    }
}

fn name_of(source: &Source) -> Result<String, Diagnostic> {
    let name = Path::new(source.name()).file_stem().unwrap_or_default().to_string_lossy();
    let problem = if Command::WORDS.contains(&&*name) {
        format!("`{name}` is a built-in command, so no use case can have that name")
    } else if !name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.')) {
        format!("a use case's name holds only letters, digits, `_`, `-` and `.`, unlike `{name}`")
    } else {
        return Ok(name.into_owned());
    };
    Err(source.span(0..0).error(problem).help("rename the file"))
}

fn fields_of(spec: &UseCaseSpec) -> Result<Vec<Field>, Diagnostics> {
    let catalogs: Vec<_> = spec.catalogs.keys().map(String::as_str).collect();
    let mut found = Diagnostics::default();
    let fields = spec.fields.iter().filter_map(|(id, keys)| {
        let plain = unplaced(keys);
        let field = Field::check_keys(&plain).and_then(|()| Field::new(id, &plain, &catalogs));
        let field =
            found.take(field.map_err(|(key, problem)| problem.at(&place_of(&key, id, keys))))?;
        if field.is_read_only && field.is_required && spec.prefill.is_none() {
            let place = place_of("readOnly", id, keys);
            found
                .push(place.error("only `prefill` can fill a `readOnly` field, and there is none"));
        }
        Some(field)
    });
    let fields = fields.collect();
    found.or(fields)
}

fn place_of(key: &str, id: &str, field: &Spanned<Keys>) -> Span {
    field.get(key).map_or_else(|| field.span.key(id), |value| value.span.key(key))
}

/// Those of `fields` that are sure to be known in the end.
fn asked_for(fields: &[Field]) -> Vec<Field> {
    fields.iter().filter(|field| field.is_required).cloned().collect()
}

impl Policy {
    fn new(spec: &PolicySpec, names: Names<'_>) -> Result<Self, Diagnostic> {
        if let Some(queue) = spec.queue.as_ref().filter(|_| spec.then != Then::Handoff) {
            return Err(queue.span.error("only `then: handoff` has a `queue`"));
        }
        let when = names.expr(&spec.when)?;
        Ok(Self {
            reads: fields_read(&when).collect(),
            when,
            then: spec.then,
            reason: spec.reason.clone(),
            queue: spec.queue.as_ref().map_or(DEFAULT_QUEUE, |queue| queue).to_owned(),
        })
    }
}

impl Action {
    fn new(
        spec: &Spanned<ActionSpec>,
        tools: &dyn Backend,
        names: Names<'_>,
    ) -> Result<Self, Diagnostic> {
        match (&spec.tool, &spec.handoff, &spec.confirm) {
            (Some(name), None, confirm) => {
                let is_field =
                    |id: &&str| names.has_form || names.fields.iter().any(|field| field.id == *id);
                if let Some(id) = known_tool(name, tools)?.into_iter().find(|id| !is_field(id)) {
                    let lacking = format!("the URL of `{}` needs a field `{id}`", name.value);
                    return Err(name.span.error(lacking));
                }
                let needs_consent = confirm.as_ref().is_none_or(|confirm| confirm.value);
                Ok(Self::Tool { name: name.value.clone(), needs_consent })
            }
            (None, Some(_), Some(confirm)) => {
                Err(confirm.span.error("a `handoff` is never confirmed"))
            }
            (None, Some(queue), None) => Ok(Self::Handoff { queue: queue.value.clone() }),
            _ => Err(spec.span.error("an action has either a `tool` or a `handoff`")),
        }
    }
}
