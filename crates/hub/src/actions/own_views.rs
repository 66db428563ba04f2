//! Keeps a list as a view, or puts a view away.

use forge_model::action::{Plan, Refusal, Step};
use forge_model::ids::{PlanId, ViewName};
use forge_model::own_views::NewView;
use forge_settings::views;

use crate::parameters::parameters_for;
use crate::session::Session;

pub fn plan_to_save(session: &Session, id: PlanId, new: &NewView) -> Result<Plan, Refusal> {
    parameters_for(new.listing, &new.query).map_err(Refusal::new)?;
    let file = views::file_for(new, session.environment())?;
    let step = Step::Write(format!("Write {}", file.display()));
    Ok(Plan::new(id, format!("Save the view {}", new.title.trim()), vec![step]))
}

pub async fn save(session: &Session, new: NewView) -> Result<String, Refusal> {
    let done = format!("Saved the view {}", new.title.trim());
    let settings = session.hub.settings.clone();
    forge_host::blocking(move || views::save(&new, &settings.environment).map(|()| settings.reload())).await?;
    Ok(done)
}

pub fn plan_to_remove(session: &Session, id: PlanId, name: &ViewName) -> Result<Plan, Refusal> {
    let view = session.snapshot().view(name)?;
    let kept = session.environment().views_folder().join("removed");
    let step = Step::Write(format!("Move {} to {}", view.file, kept.display()));
    Ok(Plan::new(id, format!("Remove the view {}", view.title), vec![step]))
}

pub async fn remove(session: &Session, name: &ViewName) -> Result<String, Refusal> {
    let view = session.snapshot().view(name)?;
    let done = format!("Removed the view {}", view.title);
    let settings = session.hub.settings.clone();
    forge_host::blocking(move || views::remove(&view, &settings.environment).map(|()| settings.reload())).await?;
    Ok(done)
}
