//! Routes and their OpenAPI description, made together so that they cannot differ.

use std::sync::Arc;

use axum::Router;
use axum::handler::Handler;
use axum::routing::{MethodFilter, on};
use schemars::generate::{Contract, SchemaSettings};
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::{Api, HEALTH};
use crate::refusal::{Code, Refusal};

#[derive(Clone, Copy)]
pub(super) enum Verb {
    Get,
    Post,
    Delete,
}

pub(super) struct Routes {
    router: Router<Arc<Api>>,
    paths: Value,
    /// Of what callers send, where a key with a default may be left out.
    taken: SchemaGenerator,
    /// Of what they get, where every key is there.
    given: SchemaGenerator,
}

/// The description of the route that was added last.
pub(super) struct Operation<'a> {
    json: &'a mut Value,
    taken: &'a mut SchemaGenerator,
    given: &'a mut SchemaGenerator,
}

impl Routes {
    pub(super) fn new() -> Self {
        let generator = |contract| {
            let mut settings = SchemaSettings::draft2020_12();
            settings.definitions_path = "/components/schemas".into();
            settings.contract = contract;
            settings.into_generator()
        };
        let (taken, given) = (generator(Contract::Deserialize), generator(Contract::Serialize));
        Self { router: Router::new(), paths: json!({}), taken, given }
    }

    pub(super) fn add<T: 'static>(
        &mut self,
        verb: Verb,
        path: &str,
        handler: impl Handler<T, Arc<Api>>,
    ) -> Operation<'_> {
        let (filter, method) = match verb {
            Verb::Get => (MethodFilter::GET, "get"),
            Verb::Post => (MethodFilter::POST, "post"),
            Verb::Delete => (MethodFilter::DELETE, "delete"),
        };
        self.router = std::mem::take(&mut self.router).route(path, on(filter, handler));
        let Self { paths, taken, given, .. } = self;
        let mut operation = Operation { json: &mut paths[path][method], taken, given };
        if path.contains("{id}") {
            operation = operation.parameter(json!({"name": "id", "in": "path", "required": true}));
        }
        if path == HEALTH {
            operation.json["security"] = json!([]);
            return operation;
        }
        operation
            .refuses(Code::Unauthorized, "The token is missing or wrong.")
            .refuses(
                Code::TooMany,
                "A limit on rate was reached. `Retry-After` has the seconds to wait.",
            )
            .refuses(Code::Internal, "The server failed. The same request may be sent again.")
            .refuses(
                Code::Unavailable,
                "The database is away. `Retry-After` has the seconds to wait.",
            )
    }

    /// The router, and the document that describes it.
    pub(super) fn finish(mut self) -> (Router<Arc<Api>>, Value) {
        let mut schemas: Map<_, _> = self.given.take_definitions(true);
        // A type that travels both ways is described by its looser form.
        schemas.extend(self.taken.take_definitions(true));
        schemas.sort_keys();
        let document = json!({
            "openapi": "3.1.0",
            "info": {"title": "tackroom", "version": env!("CARGO_PKG_VERSION")},
            "security": [{"token": []}],
            "paths": self.paths,
            "components": {
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
                "schemas": schemas,
            },
        });
        (self.router, document)
    }
}

impl Operation<'_> {
    pub(super) fn named(self, id: &str, summary: &str) -> Self {
        self.json["operationId"] = id.into();
        self.json["summary"] = summary.into();
        self
    }

    pub(super) fn option(self, name: &str, description: &str) -> Self {
        self.parameter(json!({"name": name, "in": "query", "description": description}))
            .refuses(Code::Invalid, "The query is not valid.")
    }

    pub(super) fn paged(self) -> Self {
        self.option("limit", "At most this many. By default, all.")
            .option("after", "Where the page before said that the next begins.")
    }

    pub(super) fn takes<T: JsonSchema>(self) -> Self {
        self.json["requestBody"] = json!({"required": true, "content": content::<T>(self.taken)});
        self.refuses(Code::Invalid, "The body or the id is not valid.")
            .refuses(Code::TooSlow, "The body took too long to arrive.")
            .refuses(Code::TooLarge, "The body is over the limit on size.")
    }

    pub(super) fn gives<T: JsonSchema>(self, description: &str) -> Self {
        self.responds::<T>("200", description)
    }

    pub(super) fn refuses(self, code: Code, description: &str) -> Self {
        self.responds::<Refusal>(code.status().as_str(), description)
    }

    fn responds<T: JsonSchema>(self, status: &str, description: &str) -> Self {
        let response = json!({"description": description, "content": content::<T>(self.given)});
        self.json["responses"][status] = response;
        self
    }

    fn parameter(self, mut parameter: Value) -> Self {
        parameter["schema"] = json!({"type": "string"});
        match &mut self.json["parameters"] {
            Value::Array(parameters) => parameters.push(parameter),
            none => *none = json!([parameter]),
        }
        self
    }
}

fn content<T: JsonSchema>(generator: &mut SchemaGenerator) -> Value {
    json!({"application/json": {"schema": generator.subschema_for::<T>()}})
}
