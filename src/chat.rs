//! `forge chat`

use std::io::{self, IsTerminal, Write};

use anyhow::bail;
use forge_hub::{Session, actions};
use forge_model::action::{Step, Via};
use forge_model::chat::{Answerer, Cell, Findings, Line, Part, Proposal, Sent};
use forge_model::format::{printable, span};
use forge_model::ids::ChatId;
use forge_model::live::Topic;
use forge_model::{Timestamp, refuse};
use serde::Serialize;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::Folders;
use crate::output::{self, Column, Format};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// What to ask or say; "help" lists what works with no model
    #[arg(required = true)]
    message: Vec<String>,
    /// Go on with your latest conversation
    #[arg(long = "continue", short)]
    goes_on: bool,
    #[command(flatten)]
    format: Format,
}

/// These fields are the public JSON.
#[derive(Serialize)]
struct Answer {
    chat: ChatId,
    by: Answerer,
    text: String,
    tools: Vec<ToolCall>,
    plans: Vec<Proposal>,
    error: Option<String>,
}

#[derive(Serialize)]
struct ToolCall {
    name: String,
    input: String,
    result: String,
    is_error: bool,
}

pub async fn run(Arguments { message, goes_on, format }: Arguments) -> anyhow::Result<()> {
    let session = Folders::default().options()?.look(&[]).await?;
    let by = forge_hub::chat::answerer(&session)?;
    let chat = if goes_on { forge_hub::chat::latest_chat(&session).await? } else { None };
    let mut shown = match &chat {
        Some(chat) => forge_hub::chat::chat_lines(&session, chat).await?.len(),
        None => 0,
    };
    let mut pulse = forge_hub::chat::follow_chat(&session);
    let mut signals = Signals::listen()?;
    let chat = match forge_hub::chat::send_to_chat(&session, Via::CommandLine, chat, Some(message.join(" "))).await {
        Sent::To(chat) => chat,
        Sent::TooFast { until } => {
            bail!("That is too many messages in a minute; wait {}", span(Timestamp::now(), until))
        }
        Sent::Refused(cause) => return Err(cause.into()),
    };
    if io::stderr().is_terminal() {
        output::tell("answered by", &by);
    }
    let mut answer = Answer { chat, by, text: String::new(), tools: Vec::new(), plans: Vec::new(), error: None };
    let mut printer = Printer { is_on: !format.json, printed: String::new() };
    loop {
        let draft = pulse.borrow_and_update().draft.clone();
        let lines = forge_hub::chat::chat_lines(&session, &answer.chat).await?;
        let is_whole = |line: &&Line<String>| draft.is_none() || !matches!(line.part, Part::Tool { result: None, .. });
        for line in lines.iter().skip(shown).take_while(is_whole) {
            printer.part(&line.part)?;
            answer.add(line.part.clone());
            shown += 1;
        }
        let Some(draft) = draft else { break };
        if lines.last().is_none_or(|last| last.key.0 <= draft.after) {
            draft.status.iter().for_each(|status| output::tell("warning", status));
            printer.words(&draft.words)?;
        }
        tokio::select! {
            _ = pulse.changed() => {}
            () = signals.next() => forge_hub::chat::stop_answer(&session),
        }
    }
    let outcome = if format.json {
        Ok(format.print(&answer, &[], |_| String::new())?)
    } else {
        decide(&session, &answer.plans, &mut signals).await
    };
    session.close().await;
    outcome?;
    Ok(answer.error.map_or(Ok(()), |cause| refuse!("{cause}"))?)
}

/// Each stops the answer properly, or a provider's own process would outlive this one.
struct Signals([Signal; 3]);

impl Signals {
    fn listen() -> io::Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?]))
    }

    async fn next(&mut self) {
        let [first, second, third] = &mut self.0;
        tokio::select! { _ = first.recv() => {}, _ = second.recv() => {}, _ = third.recv() => {} }
    }
}

impl Answer {
    fn add(&mut self, part: Part<String>) {
        let mut say = |words: &str| self.text += &format!("{}{words}", if self.text.is_empty() { "" } else { "\n\n" });
        match part {
            Part::Words(words) => say(&words),
            Part::Tool { name, input, result: Some(result), is_the_answer } => {
                let is_error = result.is_err();
                let result = result.map_or_else(|cause| cause, |found| found.text());
                match (is_the_answer, is_error) {
                    (true, true) => self.error = Some(result.clone()),
                    (true, false) => say(&result),
                    (false, _) => {}
                }
                self.tools.push(ToolCall { name, input, result, is_error });
            }
            Part::Card(proposal, _) => self.plans.push(*proposal),
            Part::Failure(cause) => self.error = Some(cause),
            Part::Said(_) | Part::Tool { .. } => {}
        }
    }
}

struct Printer {
    is_on: bool,
    /// Of the words that are coming.
    printed: String,
}

impl Printer {
    fn words(&mut self, so_far: &str) -> io::Result<()> {
        // A second try starts again.
        let more = so_far.strip_prefix(&self.printed).map_or_else(|| format!("\n{so_far}"), String::from);
        self.printed = so_far.into();
        let more = more.split('\n').map(printable).collect::<Vec<_>>().join("\n");
        if self.is_on { write!(io::stdout(), "{more}").and_then(|()| io::stdout().flush()) } else { Ok(()) }
    }

    fn part(&mut self, part: &Part<String>) -> io::Result<()> {
        match part {
            _ if !self.is_on => {}
            Part::Words(words) => {
                self.words(&format!("{}\n", if words.trim() == self.printed.trim() { &self.printed } else { words }))?;
                self.printed.clear();
            }
            Part::Tool { result: Some(Ok(found)), is_the_answer: true, .. } => {
                writeln!(io::stdout(), "{}", describe(found))?
            }
            Part::Tool { name, input, is_the_answer: false, .. } => {
                output::tell("tool", &format_args!("{name} {input}"))
            }
            _ => {}
        }
        Ok(())
    }
}

fn describe(Findings { summary, tables, notes }: &Findings) -> String {
    let tables = tables.iter().flat_map(|table| {
        let column = |(index, title): (usize, &String)| match table.rows.first().and_then(|row| row.get(index)) {
            Some(Cell::Number(_)) => Column::Number(""),
            _ if table.rows.iter().any(|row| row[index].to_string().len() > 30.max(title.len())) => Column::Elastic(""),
            _ => Column::Text(""),
        };
        let columns: Vec<Column> = table.columns.iter().enumerate().map(column).collect();
        let rows = table.rows.iter().map(|row| row.iter().map(ToString::to_string).collect());
        [output::titled_table(table.columns.iter().map(|title| title.to_uppercase()).collect(), &columns, rows)]
            .into_iter()
            .chain(table.cut())
    });
    let notes = notes.iter().map(|note| note.lines().map(printable).collect::<Vec<_>>().join("\n"));
    [printable(summary)].into_iter().chain(tables).chain(notes).collect::<Vec<_>>().join("\n")
}

/// There is no `--yes`: what a model has planned is always read first.
async fn decide(session: &Session, plans: &[Proposal], signals: &mut Signals) -> anyhow::Result<()> {
    for Proposal { plan, expires_at, .. } in plans {
        let steps = plan.steps.iter().map(Step::text).flat_map(str::lines).map(|line| format!("  {line}"));
        let tasks = plan.task_lines().into_iter().map(|line| format!("  {line}"));
        output::say(&[format!("Plan: {}", plan.title)].into_iter().chain(tasks).chain(steps).collect::<Vec<_>>())?;
        plan.cautions.iter().for_each(|caution| output::tell("warning", caution));
        if !io::stdin().is_terminal() {
            output::say(&[format!(
                "Nothing was done. It waits on the Chat page for {}.",
                span(Timestamp::now(), *expires_at)
            )])?;
            continue;
        }
        let title = plan.title.clone();
        let is_confirmed = tokio::select! {
            answer = forge_host::blocking(move || output::is_confirmed(&title)) => answer?,
            () = signals.next() => bail!("Nothing more was done"),
        };
        if is_confirmed {
            session.make_current(&[Topic::Tasks, Topic::Workers]).await?;
            let report = actions::confirm(session, &plan.id).await;
            output::say(&report.done)?;
            output::accept(report)?;
        } else {
            actions::cancel(session, &plan.id).await;
        }
    }
    Ok(())
}
