//! Describes `/api/v1` in OpenAPI 3.1. The schemas are derived from the types that the routes send.

use forge_hub::listings::{
    AttentionListing, AuditListing, BudgetListing, CostListing, FeedListing, OneRun, OneTask, RunListing,
    SuggestionListing, TaskListing, WorkerListing,
};
use forge_model::activity::{Kind, Level};
use forge_model::spend::{FACETS, GroupBy};
use forge_model::task::{Sort, TaskQuery, TaskState};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};
use strum::VariantArray;

use crate::api::DEFAULT_LIMIT;
use crate::orders::{Clearing, Done};
use crate::refusal::Refusal;

pub fn description() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let mut schemas =
        settings.with(|settings| settings.definitions_path = "/components/schemas".into()).into_generator();
    let refusal = json!({"description": "A sentence that names the cause", "content": json::<Refusal>(&mut schemas)});
    let path = |Route { path, name, summary, parameters, content }| {
        let responses = json!({"200": {"description": summary, "content": content}, "default": refusal});
        let operation =
            json!({"operationId": name, "summary": summary, "parameters": parameters, "responses": responses});
        (format!("/api/v1/{path}"), json!({"get": operation}))
    };
    let mut paths: Map<_, _> = routes(&mut schemas).into_iter().map(path).collect();
    let summary = "Clears the text in a worker's input box";
    let clear = json!({
        "operationId": "clear",
        "summary": summary,
        "parameters": [id()],
        "requestBody": {"required": true, "content": json::<Clearing>(&mut schemas)},
        "responses": {"200": {"description": summary, "content": json::<Done>(&mut schemas)}, "default": refusal},
    });
    paths.insert("/api/v1/workers/{id}/clear".into(), json!({"post": clear}));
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

struct Route {
    path: &'static str,
    name: &'static str,
    summary: &'static str,
    parameters: Vec<Value>,
    content: Value,
}

fn routes(schemas: &mut SchemaGenerator) -> Vec<Route> {
    let route = |path, summary, parameters, content| Route { path, name: path, summary, parameters, content };
    let limit = || query("limit", json!({"type": "integer", "minimum": 0, "default": DEFAULT_LIMIT}));
    let search = || query("search", json!({"type": "string", "maxLength": TaskQuery::SEARCH_LIMIT}));
    let day = |name| query(name, json!({"type": "string", "format": "date"}));

    let of_tasks = vec![
        one_of("state", [words::<TaskState>(), vec!["unfinished".into(), "all".into()]].concat()),
        query("priority", json!({"type": "integer", "minimum": 0, "maximum": 4})),
        text("label"),
        text("workspace"),
        search(),
        one_of("sort", words::<Sort>()),
        count("offset"),
        limit(),
    ];
    let of_logs = vec![
        text("worker"),
        text("bead"),
        one_of("level", words::<Level>()),
        one_of("kind", words::<Kind>()),
        search(),
        limit(),
    ];
    let format = one_of("format", vec!["json".into(), "csv".into()]);
    let mut of_costs = vec![one_of("by", words::<GroupBy>()), day("since"), day("until"), text("tz"), format];
    of_costs.extend(FACETS.map(|facet| text(facet.into())));
    let mut costs = json::<CostListing>(schemas);
    costs["text/csv"] = json!({});

    vec![
        route("tasks", "Tasks, best score first", of_tasks, json::<TaskListing>(schemas)),
        Route {
            name: "task",
            ..route("tasks/{id}", "One task in full", vec![id(), text("workspace")], json::<OneTask>(schemas))
        },
        route(
            "suggestions",
            "A task for each idle worker, then the next best",
            vec![count("limit")],
            json::<SuggestionListing>(schemas),
        ),
        route("attention", "Who needs a person, most urgent first", vec![limit()], json::<AttentionListing>(schemas)),
        route("audit", "Changes made through FORGE, newest first", vec![limit()], json::<AuditListing>(schemas)),
        route("workers", "Workers, those that need a person first", vec![limit()], json::<WorkerListing>(schemas)),
        route("logs", "The latest entries of the activity feed", of_logs, json::<FeedListing>(schemas)),
        route("costs", "Spend, for all time by default", of_costs, costs),
        route("runs", "Runs", vec![limit()], json::<RunListing>(schemas)),
        Route {
            name: "run",
            ..route(
                "runs/{id}",
                "One run, by its id or its task's",
                vec![id(), count("attempt"), text("file")],
                json::<OneRun>(schemas),
            )
        },
        route("budgets", "Budgets, subscriptions and windows", Vec::new(), json::<BudgetListing>(schemas)),
        route("metrics", "Text for Prometheus", Vec::new(), json!({"application/openmetrics-text": {}})),
        route("events", "A snapshot of the revisions, then each change", Vec::new(), json!({"text/event-stream": {}})),
        Route {
            name: "description",
            ..route("openapi.json", "This description", Vec::new(), json!({"application/json": {}}))
        },
    ]
}

fn json<T: JsonSchema>(schemas: &mut SchemaGenerator) -> Value {
    json!({"application/json": {"schema": schemas.subschema_for::<T>()}})
}

fn id() -> Value {
    json!({"name": "id", "in": "path", "required": true, "schema": {"type": "string"}})
}

fn query(name: &str, schema: Value) -> Value {
    json!({"name": name, "in": "query", "schema": schema})
}

fn text(name: &str) -> Value {
    query(name, json!({"type": "string"}))
}

fn count(name: &str) -> Value {
    query(name, json!({"type": "integer", "minimum": 0}))
}

fn one_of(name: &str, words: Vec<String>) -> Value {
    query(name, json!({"type": "string", "enum": words}))
}

fn words<T: VariantArray + ToString>() -> Vec<String> {
    T::VARIANTS.iter().map(T::to_string).collect()
}
