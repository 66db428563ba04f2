//! Makes, lists and revokes named links.

use forge_host::files;
use forge_model::access::{NewShare, Right, Share, SharedLink, SharedWorkspace};
use forge_model::action::{Plan, Refusal, Step};
use forge_model::format::list;
use forge_model::ids::PlanId;
use forge_model::peer::Executed;
use forge_model::{Timestamp, refuse};
use forge_render::qr;
use serde::{Deserialize, Serialize};

use crate::access::{Secret, random_hex};
use crate::session::Session;
use crate::when;

#[derive(Debug, Serialize, Deserialize)]
pub struct ShareWork {
    new: NewShare,
    workspaces: Option<Vec<SharedWorkspace>>,
}

pub fn plan(session: &Session, id: PlanId, new: NewShare) -> Result<(Plan, ShareWork), Refusal> {
    let new = new.checked(Timestamp::now())?;
    if ["owner".into(), session.actor()].iter().any(|own| own.eq_ignore_ascii_case(&new.name)) {
        refuse!("{} is your own name in the audit log; choose another", new.name);
    }
    let screens = if new.sees_screens { "with" } else { "without" };
    let end = new.expires_at.map_or("it is revoked".into(), |end| format!("{end:.0}"));
    let mut steps = vec![Step::Write(format!("Let its holder in as {}, {screens} screens, until {end}", new.role))];
    let workspaces = limited_to(session, &new.workspaces)?;
    if let Some(workspaces) = &workspaces {
        let paths: Vec<String> = workspaces.iter().map(|workspace| workspace.path.clone()).collect();
        steps.push(Step::Write(format!("Limit it to {}", list(&paths, "and"))));
    }
    Ok((Plan::new(id, format!("Make a link for {}", new.name), steps), ShareWork { new, workspaces }))
}

/// Each is given by its name or its folder.
fn limited_to(session: &Session, given: &[String]) -> Result<Option<Vec<SharedWorkspace>>, Refusal> {
    let snapshot = session.snapshot();
    let mut chosen = Vec::new();
    for given in given {
        let mut known = snapshot.boards.iter().map(|board| &board.workspace);
        let Some(workspace) = known.find(|known| known.name.as_str() == given || known.path == *given) else {
            refuse!("There is no workspace {given} here, so no link was made; give its folder");
        };
        let workspace = SharedWorkspace { name: workspace.name.clone(), path: workspace.path.clone() };
        if !chosen.contains(&workspace) {
            chosen.push(workspace);
        }
    }
    Ok((!chosen.is_empty()).then_some(chosen))
}

/// Those that hold.
pub async fn shares(session: &Session) -> Result<Vec<Share>, Refusal> {
    session.who.check(Right::Share)?;
    let all = session.hub.store.shares(&when::moment()).await?;
    Ok(all.into_iter().map(|(share, _)| share).collect())
}

pub fn plan_to_revoke(id: PlanId, name: &str) -> Plan {
    let step = Step::Write("End the link, its sign-ins and its open pages".into());
    Plan::new(id, format!("Revoke the link of {name}"), vec![step])
}

pub async fn make(
    session: &Session,
    ShareWork { new, workspaces }: ShareWork,
) -> Result<(Executed, SharedLink), Refusal> {
    let NewShare { name, role, sees_screens, expires_at, .. } = new;
    let token = Secret::random().map_err(Refusal::new)?;
    let id = random_hex::<8>().map_err(Refusal::new)?.into();
    let share = Share { id, name, role, sees_screens, created_at: Timestamp::now(), expires_at, workspaces };
    if !session.hub.store.add_share(&share, &token.hash(), &when::moment()).await? {
        refuse!("There is a link for {} already; revoke that first", share.name);
    }
    let limit = share.workspaces_in_words().map(|names| format!(" of {names}")).unwrap_or_default();
    let mut executed = Executed::from(Ok(format!("Made a link for {}, as {role}{limit}", share.name)));
    let address = public_address(session);
    if ["//127.0.0.1", "//localhost"].iter().any(|own| address.contains(own)) {
        let caution = "This address works only on this machine; start FORGE with --lan for one that others can reach";
        executed.cautions.push(caution.into());
    }
    let url = format!("{address}/?token={}", token.reveal());
    Ok((executed, SharedLink { qr_code: qr::picture(&url), url }))
}

pub async fn revoke(session: &Session, name: &str) -> Result<String, Refusal> {
    match session.hub.store.remove_share(name.trim()).await? {
        Some(name) => Ok(format!("Revoked the link of {name}")),
        None => refuse!("There is no link for {name}; `forge share --list` lists them"),
    }
}

fn public_address(session: &Session) -> String {
    let of_the_last_server =
        || files::read_text(&session.environment().address_file(), files::MIB).ok()?.trim().parse().ok();
    let address = session.link().or_else(of_the_last_server).map(|address| reqwest::Url::from(address).to_string());
    address.as_deref().unwrap_or("http://127.0.0.1:7420").trim_end_matches('/').into()
}
