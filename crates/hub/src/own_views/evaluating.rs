//! Gets one widget's rows for one person, and the sums that it shows.

use std::path::Path;

use forge_host::files;
use forge_model::access::Right;
use forge_model::format::grouped;
use forge_model::own_views::{Listing, Show};
use forge_model::{only, parse_count};
use forge_settings::views::{Command, Data, Definition, Key, Mistake, View, Widget};
use indexmap::IndexMap;
use serde_json::Value;

use super::fields::{self, Sum, field};
use super::sources::{self, Rows, right_for, usual_for};
use crate::commands::Patience;
use crate::parameters::{Parameters, parameters_for};
use crate::session::Session;

/// The most rows that a number or a chart is summed over.
const MOST_SUMMED: usize = 10_000;
const MOST_COLUMNS: usize = 6;

/// Why a widget has no rows.
#[derive(Debug, thiserror::Error)]
pub enum Lack {
    /// With its file and line.
    #[error("{0}")]
    Mistake(String),
    #[error("Your link does not show screens, commands or prompts")]
    NeedsScreens,
    #[error("Its command is still running")]
    Running,
}

#[derive(Debug)]
pub struct Evaluated<'a> {
    pub definition: &'a Definition,
    pub listing: Option<Listing>,
    pub rows: Rows,
    /// How many rows its query asks for.
    pub limit: Option<usize>,
    pub columns: Vec<String>,
    /// The field that is summed. With none, rows are counted.
    pub value: Option<String>,
    pub number: Option<Sum>,
    pub bars: Vec<Sum>,
}

impl Evaluated<'_> {
    pub fn public_rows(&self) -> Vec<Value> {
        let chosen = &self.definition.columns;
        let cut = |row: &Value| {
            chosen.iter().map(|name| (name.clone(), field(row, name).cloned().unwrap_or_default())).collect()
        };
        let rows = self.rows.list.iter().take(self.limit.unwrap_or(Parameters::DEFAULT_LIMIT));
        rows.map(|row| if chosen.is_empty() { row.clone() } else { cut(row) }).collect()
    }
}

pub async fn evaluate<'a>(
    session: &Session,
    view: &View,
    widget: &'a Widget,
    patience: Patience,
) -> Result<Evaluated<'a>, Lack> {
    let explain = |mistake: Mistake| Lack::Mistake(view.explain(&mistake));
    let definition = match &widget.definition {
        Ok(definition) => definition,
        Err(mistake) => return Err(explain(mistake.clone())),
    };
    let (listing, rows, limit) = match &definition.data {
        Data::Listing { listing, query } if session.who.may(right_for(*listing)) => {
            let found = of_listing(session, definition, *listing, query).await;
            let (rows, limit) = found.map_err(|cause| explain(definition.mistake_in(Key::Query, cause)))?;
            (Some(*listing), rows, limit)
        }
        Data::Command(command) if session.who.may(Right::SeeScreens) => {
            let found = of_command(session, view, command, patience).await.ok_or(Lack::Running)?;
            (None, found.map_err(|cause| explain(definition.mistake_in(Key::Command, cause)))?, None)
        }
        Data::Listing { .. } | Data::Command(_) => return Err(Lack::NeedsScreens),
    };
    let mut evaluated = Evaluated {
        definition,
        listing,
        rows,
        limit,
        columns: Vec::new(),
        value: None,
        number: None,
        bars: Vec::new(),
    };
    evaluated.shape().map_err(explain)?;
    Ok(evaluated)
}

async fn of_listing(
    session: &Session,
    definition: &Definition,
    listing: Listing,
    query: &str,
) -> Result<(Rows, Option<usize>), String> {
    let parameters = parameters_for(listing, query).map_err(|cause| cause.to_string())?;
    let limit = parameters.parse("limit", parse_count).map_err(|cause| cause.to_string())?;
    let needs_all = match definition.show {
        Show::Table => false,
        // The others count their rows themselves.
        Show::Number => definition.value.is_some() || matches!(listing, Listing::Logs | Listing::Audit),
        Show::Bars => true,
    };
    let asked = if needs_all { MOST_SUMMED } else { limit.unwrap_or(Parameters::DEFAULT_LIMIT).min(MOST_SUMMED) };
    let rows = sources::rows(session, listing, &parameters, asked).await.map_err(|cause| cause.to_string())?;
    Ok((rows, limit))
}

/// `None` until it has ended once.
async fn of_command(
    session: &Session,
    view: &View,
    command: &Command,
    patience: Patience,
) -> Option<Result<Rows, String>> {
    if let Some(workspace) = workspace_that_holds(session, &view.real_path) {
        return Some(Err(format!("This file is in {workspace}, and FORGE runs no command that a project supplies")));
    }
    Some(session.hub.commands.output(command, patience).await?.map(Rows::printed))
}

/// A link, or `FORGE_HOME` itself, can lead into a repository, which an agent or a pull may change.
/// One that holds the home folder is the owner's own.
fn workspace_that_holds(session: &Session, file: &Path) -> Option<String> {
    let home = files::real_path(&session.environment().home);
    let is_a_project = |folder: &&Path| {
        [".git", ".hg", ".jj", ".svn", ".beads", ".ringmaster"].iter().any(|sign| folder.join(sign).exists())
    };
    let below_home = file.ancestors().skip(1).take_while(|folder| !home.starts_with(folder));
    below_home.filter(is_a_project).last().map(|folder| folder.display().to_string())
}

impl Evaluated<'_> {
    /// Chooses the fields that it shows, checks them against its rows, and sums them.
    fn shape(&mut self) -> Result<(), Mistake> {
        let Definition { show, columns, value, label, .. } = self.definition;
        let usual = self.listing.map(usual_for);
        let list = &self.rows.list;
        let named = columns.iter().map(|name| (Key::Columns, name));
        for (key, name) in
            named.chain(value.iter().map(|name| (Key::Value, name))).chain(label.iter().map(|name| (Key::Label, name)))
        {
            fields::check(list, name).map_err(|cause| self.definition.mistake_in(key, cause))?;
        }
        let printed = &self.rows.fields;
        let first_text = printed.iter().find(|&name| name != "value" && list.iter().any(|row| row[name].is_string()));
        self.columns = match &usual {
            _ if !columns.is_empty() => columns.clone(),
            Some(usual) => usual.columns.iter().map(ToString::to_string).collect(),
            None => printed.iter().take(MOST_COLUMNS).cloned().collect(),
        };
        self.value = value.clone().or_else(|| match &usual {
            Some(usual) => usual.value.map(Into::into),
            None => self.figure_of_a_command(),
        });
        let label = label.clone().or_else(|| usual.map(|usual| usual.label.into())).or(first_text.cloned());
        let summed = match show {
            Show::Table => Ok(()),
            Show::Number => self.number().map(|number| self.number = number),
            Show::Bars => self.bars(&label.unwrap_or_default()).map(|bars| self.bars = bars),
        };
        summed.map_err(|cause| self.definition.mistake_in(Key::Value, cause))
    }

    /// The field `value`, or else the only number of a lone row or of rows that are each a bar. Otherwise rows are counted.
    fn figure_of_a_command(&self) -> Option<String> {
        let Rows { list, fields, .. } = &self.rows;
        if fields.iter().any(|name| name == "value") {
            return Some("value".into());
        }
        let is_a_figure = match self.definition.show {
            Show::Bars => self.definition.label.is_none(),
            Show::Number | Show::Table => list.len() == 1 && fields.len() == 1,
        };
        only(fields.iter().filter(|&name| is_a_figure && list.iter().any(|row| row[name].is_number()))).cloned()
    }

    /// `None` if the rows cannot be read.
    fn number(&self) -> Result<Option<Sum>, forge_model::BadValue> {
        let Rows { list, total, totals, .. } = &self.rows;
        Ok(match (&self.value, total) {
            (_, None) if list.is_empty() => None,
            (None, &Some(total)) => {
                Some(Sum { label: String::new(), value: total as f64, text: grouped(total as u64) })
            }
            (value, _) => {
                let rows: Vec<&Value> = totals.as_ref().map_or_else(|| list.iter().collect(), |totals| vec![totals]);
                Some(fields::sum(String::new(), &rows, value.as_deref())?)
            }
        })
    }

    fn bars(&self, label: &str) -> Result<Vec<Sum>, forge_model::BadValue> {
        let mut groups: IndexMap<String, Vec<&Value>> = IndexMap::new();
        for row in &self.rows.list {
            groups.entry(fields::text(field(row, label).unwrap_or(&Value::Null))).or_default().push(row);
        }
        let bars = groups.into_iter().map(|(name, rows)| fields::sum(name, &rows, self.value.as_deref()));
        let mut bars = bars.collect::<Result<Vec<_>, _>>()?;
        // A command has put its rows in the order that it wants.
        if self.listing.is_some() && !self.rows.is_a_timeline {
            bars.sort_by(|a, b| b.value.total_cmp(&a.value));
        }
        Ok(bars)
    }
}
