//! `forge share`

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use forge_hub::listings::ShareListing;
use forge_hub::{Session, actions, listings, parse_when};
use forge_model::access::{NewShare, Role, Share};
use forge_model::action::Action;
use forge_model::format::{non_empty, relative};
use forge_model::ids::HostName;
use forge_model::live::Topic;
use forge_model::{BadValue, Timestamp};
use serde::Serialize;

use crate::Folders;
use crate::output::Column::Text;
use crate::output::{self, Format};
use crate::start::Options;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Who the link is for; their changes are made in this name
    #[arg(conflicts_with_all = ["list", "revoke"], value_parser = parse_name)]
    name: Option<String>,
    /// viewer changes nothing; operator can do all that you can but share, change the settings and remove views
    #[arg(long, default_value_t, requires = "name")]
    role: Role,
    /// Let a viewer see screens, commands, prompts and logs
    #[arg(long, requires = "name")]
    screens: bool,
    /// Show only this workspace, by its name or its folder; repeat it for each [default: all]
    #[arg(long, value_name = "NAME|DIR", requires = "name")]
    workspace: Vec<String>,
    /// A length such as 7d or 12h, a day, or never
    #[arg(long, value_name = "WHEN", default_value = "30d", value_parser = parse_end, requires = "name")]
    expires: End,
    /// List the links (the default)
    #[arg(long, conflicts_with = "revoke")]
    list: bool,
    /// End this link, its sign-ins and its open pages
    #[arg(long, value_name = "NAME")]
    revoke: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(Debug, Clone)]
struct End(Option<Timestamp>);

/// Other commands take these words as subcommands, and a slip must not make a live link.
fn parse_name(text: &str) -> Result<String, BadValue> {
    match text {
        "list" | "ls" | "revoke" => Err(BadValue::new(text, "a name", "--list, --revoke NAME, or another name")),
        _ => Ok(text.into()),
    }
}

fn parse_end(text: &str) -> Result<End, BadValue> {
    (!text.eq_ignore_ascii_case("never")).then(|| parse_when(text)).transpose().map(End)
}

/// These fields are the public JSON.
#[derive(Serialize)]
struct Made {
    #[serde(flatten)]
    share: Option<Share>,
    url: String,
}

pub async fn run(
    Arguments { name, role, screens, workspace, expires, revoke, format, .. }: Arguments,
) -> anyhow::Result<()> {
    let (session, workspaces) = look_for(workspace).await?;
    let new = name
        .map(|name| Action::Share(NewShare { name, role, sees_screens: screens, expires_at: expires.0, workspaces }));
    let report = match new.or(revoke.map(|name| Action::Revoke { name })) {
        Some(action) => Some(actions::act(&session, action).await),
        None => None,
    };
    let shares = listings::shares(&session).await;
    session.close().await;
    let report = report.unwrap_or_default();
    let report = if report.refused.is_empty() { output::accept(report)? } else { format.conclude(report)? };
    let mut shares = shares?;
    match report.link {
        Some(link) => {
            if io::stdout().is_terminal() && !format.json {
                write!(io::stdout(), "{}", forge_render::qr::text(&link.url))?;
            }
            Ok(format.print(&Made { share: shares.pop(), url: link.url }, &[], |made| made.url.clone())?)
        }
        None if report.done.is_empty() || format.json => {
            Ok(format.print(&ShareListing { shares, warnings: Vec::new() }, &[], table)?)
        }
        None => Ok(output::say(&report.done)?),
    }
}

/// Gives each workspace's folder. One that is given by its folder need not be among those that are seen from here.
async fn look_for(given: Vec<String>) -> anyhow::Result<(Session, Vec<String>)> {
    let options = Folders::default().options()?;
    let session = options.clone().look(&[Topic::Tasks]).await?;
    let snapshot = session.snapshot();
    let folder = |given: &String| {
        let by_its_name = snapshot.board(&given.as_str().into()).map(|board| PathBuf::from(&board.workspace.path));
        // An empty word, as an unset variable gives, would be the current folder.
        let store = || forge_tasks::locate(&options.environment.resolve(non_empty(given)?.as_ref()));
        by_its_name.or_else(|| Some(store()?.root().into()))
    };
    let Some(mut folders) = given.iter().map(folder).collect::<Option<Vec<PathBuf>>>().filter(|all| !all.is_empty())
    else {
        return Ok((session, given));
    };
    session.close().await;
    let paths = folders.iter().map(|folder| folder.display().to_string()).collect();
    folders.retain(|folder| HostName::of_place(&folder.to_string_lossy()).is_local());
    Ok((Options { folders, ..options }.look(&[Topic::Tasks]).await?, paths))
}

fn table(listing: &ShareListing) -> String {
    if listing.shares.is_empty() {
        return "There are no links; `forge share NAME` makes one.".into();
    }
    let row = |share: &Share| {
        let end = share.expires_at.map_or("never".into(), |end| relative(end, Timestamp::now()));
        let screens = if share.sees_screens { "yes" } else { "no" };
        [
            share.name.clone(),
            share.role.to_string(),
            screens.into(),
            end,
            share.workspaces_in_words().unwrap_or("all".into()),
        ]
    };
    output::table(
        [Text("NAME"), Text("ROLE"), Text("SCREENS"), Text("EXPIRES"), Text("WORKSPACES")],
        listing.shares.iter().map(row),
    )
}
