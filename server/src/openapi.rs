//! A route of `/api/v1` together with its description, from which both the router and the OpenAPI 3.1 document are made.

use std::sync::Arc;

use axum::handler::Handler;
use axum::routing::{self, MethodRouter};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};
use strum::VariantArray;

use crate::Shared;
use crate::refusal::Refusal;

/// Gives a media type and its schema. It adds the types that the schema refers to to the generator.
type Content = fn(&mut SchemaGenerator) -> (&'static str, Value);

/// A handler, its path and what the document says of it.
pub struct Endpoint {
    pub path: String,
    pub handler: MethodRouter<Arc<Shared>>,
    /// Its `operationId`.
    name: &'static str,
    summary: &'static str,
    parameters: Vec<Value>,
    method: &'static str,
    body: Option<Content>,
    answers: Vec<Content>,
}

impl Endpoint {
    pub fn get<T: 'static>(path: &'static str, handler: impl Handler<T, Arc<Shared>>, summary: &'static str) -> Self {
        Self::new(path, routing::get(handler), summary, "get")
    }

    pub fn post<T: 'static>(path: &'static str, handler: impl Handler<T, Arc<Shared>>, summary: &'static str) -> Self {
        Self::new(path, routing::post(handler), summary, "post")
    }

    fn new(
        path: &'static str,
        handler: MethodRouter<Arc<Shared>>,
        summary: &'static str,
        method: &'static str,
    ) -> Self {
        let mut parameters = Vec::new();
        if path.contains("{id}") {
            parameters.push(json!({"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}));
        }
        Self {
            path: format!("/api/v1/{path}"),
            handler,
            name: path,
            summary,
            parameters,
            method,
            body: None,
            answers: Vec::new(),
        }
    }

    /// By default it is named as its path is.
    pub fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub fn takes(mut self, parameters: impl IntoIterator<Item = Value>) -> Self {
        self.parameters.extend(parameters);
        self
    }

    pub fn reads(self, body: Content) -> Self {
        Self { body: Some(body), ..self }
    }

    pub fn gives(mut self, content: Content) -> Self {
        self.answers.push(content);
        self
    }

    fn path_item(self, schemas: &mut SchemaGenerator) -> (String, Value) {
        let mut content = |all: &[Content]| Value::from_iter(all.iter().map(|content| content(schemas)));
        let responses = json!({
            "200": {"description": self.summary, "content": content(&self.answers)},
            "default": {"description": "A sentence that names the cause", "content": content(&[json::<Refusal>])},
        });
        let mut operation = json!({"operationId": self.name, "summary": self.summary, "parameters": self.parameters, "responses": responses});
        if let Some(body) = self.body {
            operation["requestBody"] = json!({"required": true, "content": content(&[body])});
        }
        (self.path, json!({self.method: operation}))
    }
}

pub fn document(endpoints: Vec<Endpoint>) -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let mut schemas =
        settings.with(|settings| settings.definitions_path = "/components/schemas".into()).into_generator();
    let paths: Map<_, _> = endpoints.into_iter().map(|endpoint| endpoint.path_item(&mut schemas)).collect();
    json!({
        "openapi": "3.1.0",
        "info": {"title": "FORGE", "version": env!("CARGO_PKG_VERSION"), "license": {"name": "MIT", "identifier": "MIT"}},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": schemas.take_definitions(true),
        },
    })
}

pub fn json<T: JsonSchema>(schemas: &mut SchemaGenerator) -> (&'static str, Value) {
    ("application/json", json!({"schema": schemas.subschema_for::<T>()}))
}

pub fn query(name: &str, schema: Value) -> Value {
    json!({"name": name, "in": "query", "schema": schema})
}

pub fn text(name: &str) -> Value {
    query(name, json!({"type": "string"}))
}

pub fn count(name: &str) -> Value {
    query(name, json!({"type": "integer", "minimum": 0}))
}

pub fn one_of(name: &str, words: Vec<String>) -> Value {
    query(name, json!({"type": "string", "enum": words}))
}

pub fn words<T: VariantArray + ToString>() -> Vec<String> {
    T::VARIANTS.iter().map(T::to_string).collect()
}
