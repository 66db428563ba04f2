//! The views that people have made, with their widgets' rows.

use forge_model::action::Refusal;
use forge_model::health::{Source, Warning};
use forge_model::ids::ViewName;
use forge_model::own_views::{DrawnWidget, Show, ViewLink};
use forge_settings::views::{Mistake, View, Widget};
use futures::future::join_all;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::drawing::draw;
use super::evaluating::evaluate;
use super::fields::Sum;
use crate::commands::Patience;
use crate::session::Session;

/// `forge views`
#[derive(Debug, Serialize, JsonSchema)]
pub struct ViewListing {
    pub views: Vec<ViewLink>,
    pub warnings: Vec<Warning>,
}

/// `forge views NAME`
#[derive(Debug, Serialize, JsonSchema)]
pub struct OneView {
    pub name: ViewName,
    pub title: String,
    pub widgets: Vec<WidgetListing>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct WidgetListing {
    pub title: String,
    pub show: Show,
    /// As their listing or command gives them, cut to the widget's `columns` if it names some.
    pub rows: Vec<Value>,
    /// How many rows there are in all, where that is known.
    pub total: Option<usize>,
    /// For a number.
    pub value: Option<f64>,
    pub bars: Vec<Sum>,
    pub error: Option<String>,
    /// For printing.
    #[serde(skip)]
    pub drawn: DrawnWidget,
}

fn warning(session: &Session, view: &View, mistake: &Mistake) -> Warning {
    let file = session.environment().views_folder().join(&view.file);
    Warning::new(Source::Config, &mistake.message).in_file(&file).at_line(mistake.line)
}

pub fn view_listing(session: &Session) -> ViewListing {
    let snapshot = session.snapshot();
    let mut warnings = Vec::new();
    for view in snapshot.views.iter() {
        let of_widgets = view.widgets.iter().filter_map(|widget| widget.definition.as_ref().err());
        warnings.extend(view.mistakes.iter().chain(of_widgets).map(|mistake| warning(session, view, mistake)));
    }
    ViewListing { views: snapshot.view_links(), warnings }
}

pub async fn one_view(session: &Session, name: &ViewName) -> Result<OneView, Refusal> {
    let view = session.snapshot().view(name)?;
    let mut warnings: Vec<Warning> = view.mistakes.iter().map(|mistake| warning(session, &view, mistake)).collect();
    let mut widgets = Vec::new();
    for (widget, own) in join_all(view.widgets.iter().map(|widget| widget_listing(session, &view, widget))).await {
        let news: Vec<Warning> = own.into_iter().filter(|warning| !warnings.contains(warning)).collect();
        warnings.extend(news);
        widgets.push(widget);
    }
    Ok(OneView { name: view.name, title: view.title, widgets, warnings })
}

async fn widget_listing(session: &Session, view: &View, widget: &Widget) -> (WidgetListing, Vec<Warning>) {
    let outcome = evaluate(session, view, widget, Patience::Waits).await;
    let found = outcome.as_ref().ok();
    let warnings = found.map(|found| found.rows.warnings.clone()).unwrap_or_default();
    let listing = WidgetListing {
        title: widget.title.clone(),
        show: widget.definition.as_ref().map(|definition| definition.show).unwrap_or_default(),
        rows: found.map(|found| found.public_rows()).unwrap_or_default(),
        total: found.and_then(|found| found.rows.total),
        value: found.and_then(|found| found.number.as_ref()).map(|sum| sum.value),
        bars: found.map(|found| found.bars.clone()).unwrap_or_default(),
        error: outcome.as_ref().err().map(ToString::to_string),
        drawn: draw(widget, outcome),
    };
    (listing, warnings)
}
