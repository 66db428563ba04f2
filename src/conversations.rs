//! `forge conversations`

use std::path::PathBuf;

use forge_hub::listings::{self, ConversationListing, OneConversation};
use forge_model::action::{Action, IndexReset, StretchCorrection};
use forge_model::conversation::{BeadStretch, ConversationQuery, Message, Summary};
use forge_model::format::{or_unknown, printable, relative, time_in};
use forge_model::live::Topic;
use forge_model::spend::parse_day;
use forge_model::task::TaskQuery;
use forge_model::worker::Agent;
use forge_model::{TimeZone, Timestamp};
use jiff::civil::Date;

use crate::Folders;
use crate::output::Column::{Elastic, Number, Text};
use crate::output::{self, Format};

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Only the conversations in these project folders [default: all conversations]
    #[arg(value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Only those that have all these words
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true, value_parser = TaskQuery::checked_search)]
    search: Option<String>,
    /// Only those that worked on this bead
    #[arg(long, value_name = "ID")]
    bead: Option<String>,
    /// Only those in this workspace
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// Only this agent's, such as claude or codex
    #[arg(long, value_name = "NAME")]
    agent: Option<Agent>,
    /// Only those that edited a file with this in its path
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// Only those that were at work on this day or later, such as 2026-03-02
    #[arg(long, value_name = "DAY", value_parser = parse_day)]
    since: Option<Date>,
    /// Only those that were at work on this day or earlier
    #[arg(long, value_name = "DAY", value_parser = parse_day)]
    until: Option<Date>,
    /// List at most this many, the latest first
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Print JSON for programs
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Show a conversation, with its beads and the command to resume it
    Show {
        /// Its id, or the start of that
        id: String,
        /// Only the prompts, and the last answer of each turn
        #[arg(long)]
        brief: bool,
        /// Only the messages that have all these words
        #[arg(long, value_name = "WORDS", allow_hyphen_values = true, value_parser = TaskQuery::checked_search)]
        find: Option<String>,
        /// Only the last so many messages
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Say which bead a conversation, or one stretch of it, was on
    #[command(group = clap::ArgGroup::new("to").required(true).args(["bead", "none", "automatic"]))]
    Correct {
        /// Its id, or the start of that
        id: String,
        #[arg(long, value_name = "ID")]
        bead: Option<String>,
        /// It was on no bead
        #[arg(long)]
        none: bool,
        /// Drop the corrections
        #[arg(long, conflicts_with = "stretch")]
        automatic: bool,
        /// Only this stretch, as `show` numbers them [default: the whole conversation]
        #[arg(long, value_name = "N")]
        stretch: Option<usize>,
    },
    /// Delete what the search index holds, and index only what is written from now on
    Forget,
    /// Delete the search index, so that it reads all the logs again
    Reindex,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { command, folders, search, bead, workspace, agent, file, since, until, limit, json } = arguments;
    let options = Folders { folders: folders.clone() }.options()?;
    let format = Format { json };
    let within = folders.iter().map(|folder| options.environment.resolve(folder).display().to_string()).collect();
    let session = crate::costs::look_at(options, &[Topic::Tasks, Topic::Costs]).await?;
    let action = match command {
        None => {
            let search = search.unwrap_or_default();
            let workspace = workspace.map(Into::into);
            let bead = bead.map(Into::into);
            let query =
                ConversationQuery { search, workspace, agent, bead, file, since, until, within, offset: 0, limit };
            let is_narrowed = !query.parameters().is_empty() || !query.within.is_empty() || limit.is_some();
            let listing = listings::conversation_listing(&session, query).await?;
            session.close().await;
            return Ok(format.print(&listing, &listing.warnings, |listing| table(listing, is_narrowed))?);
        }
        Some(Command::Show { id, brief, find, limit }) => {
            let found = listings::one_conversation(&session, &id, |reading| {
                reading.is_brief = brief;
                reading.find = find.unwrap_or_default();
                reading.limit = limit;
            });
            let found = found.await?;
            session.close().await;
            return Ok(format.print(&found, &found.warnings, describe)?);
        }
        Some(Command::Correct { id, bead, automatic, stretch, .. }) => {
            let details = listings::one_conversation(&session, &id, |reading| reading.limit = Some(0)).await?.details;
            let numbered = |number: usize| {
                let found = details.stretches.get(number.wrapping_sub(1));
                found.ok_or_else(|| {
                    anyhow::anyhow!("{id} has no stretch {number}; `forge conversations show` lists them")
                })
            };
            let stretch = stretch.map(numbered).transpose()?;
            let to = match automatic {
                true => StretchCorrection::Automatic,
                false => StretchCorrection::of(stretch, bead.map(Into::into), details.summary.workspace.clone()),
            };
            Action::CorrectStretch { conversation: details.summary.id, to }
        }
        Some(Command::Forget) => Action::ResetIndex(IndexReset::Forget),
        Some(Command::Reindex) => Action::ResetIndex(IndexReset::Rebuild),
    };
    crate::run::confirm(&session, action, true, format).await.map(drop)
}

fn beads(summary: &Summary) -> String {
    let ids: Vec<&str> = summary.beads.iter().map(|bead| bead.as_str()).collect();
    match &ids[..] {
        [first, second, rest @ ..] if rest.len() > 1 => format!("{first} {second} +{}", rest.len()),
        _ => or_unknown((!ids.is_empty()).then(|| ids.join(" "))),
    }
}

fn table(listing: &ConversationListing, is_narrowed: bool) -> String {
    if listing.conversations.is_empty() && is_narrowed {
        return "No conversation matches.".into();
    }
    if listing.conversations.is_empty() {
        return "No conversation was found. `forge doctor` says where FORGE looks for the agents' logs.".into();
    }
    let row = |one: &Summary| {
        let words = one.excerpt.as_ref().or(one.title.as_ref()).map(String::as_str);
        [
            one.id.to_string(),
            or_unknown(one.agent),
            or_unknown(one.workspace.as_ref()),
            beads(one),
            relative(one.last_call_at, Timestamp::now()),
            one.totals.cost_text(),
            words.unwrap_or(if one.has_log { "" } else { "(its log is gone)" }).into(),
        ]
    };
    let columns =
        [Text("ID"), Text("AGENT"), Text("WORKSPACE"), Text("BEADS"), Text("LAST"), Number("COST"), Elastic("")];
    output::table(columns, listing.conversations.iter().map(row))
}

fn describe(OneConversation { details, messages, .. }: &OneConversation) -> String {
    let summary = &details.summary;
    let zone = TimeZone::system();
    let agent = or_unknown(summary.agent.map(Agent::title));
    let mut lines = vec![format!(
        "{}  {agent}  {}  {}",
        summary.id,
        or_unknown(summary.folder.as_ref()),
        summary.totals.cost_text()
    )];
    for (number, BeadStretch { stretch, subagent, evidence, .. }) in (1..).zip(&details.stretches) {
        let bead = stretch.bead.as_ref().map_or("no bead".into(), ToString::to_string);
        let whose = if subagent.is_some() { ", by a subagent" } else { "" };
        let start = time_in(&zone, stretch.started_at.max(summary.started_at.unwrap_or_default()));
        lines.push(format!(
            "Stretch {number}: {bead} from {start}{whose}. {} ({})",
            evidence.reason, evidence.certainty
        ));
    }
    lines.extend(details.resume_command.as_ref().map(|command| format!("To resume: {command}")));
    add_messages(&mut lines, messages, "");
    lines.extend(messages.is_empty().then(|| "There is no message to show.".into()));
    lines.iter().map(|line| printable(&line.replace('\t', "    "))).collect::<Vec<_>>().join("\n")
}

fn add_messages(lines: &mut Vec<String>, messages: &[Message], margin: &str) {
    for Message { role, text, tool, totals, subagents, .. } in messages {
        let name = tool.as_ref().map_or(role.to_string(), |tool| tool.name.clone());
        let failed = if tool.as_ref().is_some_and(|tool| tool.failed) { " (failed)" } else { "" };
        let cost = totals.map(|totals| format!(" ({} for this turn)", totals.cost_text())).unwrap_or_default();
        lines.extend([String::new(), format!("{margin}{name}{failed}{cost}:")]);
        let results = tool.iter().flat_map(|tool| tool.diff.iter().chain(&tool.output));
        lines.extend(text.lines().map(|line| format!("{margin}  {line}")));
        lines.extend(results.flat_map(|result| result.lines()).map(|line| format!("{margin}  | {line}")));
        for subagent in subagents {
            add_messages(lines, &subagent.messages, &format!("{margin}    "));
        }
    }
}
