//! Plans and carries out the making and revoking of a named link.

use forge_model::access::{NewShare, Share, SharedLink};
use forge_model::action::{Plan, Refusal, Step};
use forge_model::{Timestamp, refuse};

use super::execute::Execution;
use super::plan::Planner;
use super::{Work, random_hex};
use crate::{Secret, qr, when};

impl Planner<'_> {
    pub(super) fn share(&self, new: NewShare) -> Result<(Plan, Work), Refusal> {
        let new = new.checked(self.now)?;
        if ["owner".into(), self.environment.actor()].iter().any(|own| own.eq_ignore_ascii_case(&new.name)) {
            refuse!("{} is your own name in the audit log; choose another", new.name);
        }
        let screens = if new.sees_screens { "with" } else { "without" };
        let end = new.expires_at.map_or("it is revoked".into(), |end| format!("{end:.0}"));
        let step = Step::Write(format!("Let its holder in as {}, {screens} screens, until {end}", new.role));
        Ok((self.titled(format!("Make a link for {}", new.name), vec![step]), Work::Share(new)))
    }

    pub(super) fn revoke(&self, name: String) -> Result<(Plan, Work), Refusal> {
        let step = Step::Write("End the link, its sign-ins and its open pages".into());
        Ok((self.titled(format!("Revoke the link of {name}"), vec![step]), Work::Revoke { name }))
    }
}

impl Execution<'_> {
    pub(super) async fn share(
        &mut self,
        NewShare { name, role, sees_screens, expires_at }: NewShare,
    ) -> Result<(), Refusal> {
        let (token, id) = (Secret::random().map_err(Refusal::new)?, random_hex::<8>()?.into());
        let share = Share { id, name, role, sees_screens, created_at: Timestamp::now(), expires_at };
        if !self.engine.store.add_share(&share, &token.hash(), &when::moment()).await.map_err(Refusal::new)? {
            refuse!("There is a link for {} already; revoke that first", share.name);
        }
        let address = self.engine.public_address();
        if ["//127.0.0.1", "//localhost"].iter().any(|own| address.contains(own)) {
            self.report.cautions.push(
                "This address works only on this machine; start FORGE with --lan for one that others can reach".into(),
            );
        }
        let url = format!("{address}/?token={}", token.reveal());
        self.report.link = Some(Box::new(SharedLink { qr_code: qr::picture(&url), url }));
        self.report.done.push(format!("Made a link for {}, as {role}", share.name));
        Ok(())
    }

    pub(super) async fn revoke(&mut self, name: &str) -> Result<(), Refusal> {
        let Some(name) = self.engine.store.remove_share(name.trim()).await.map_err(Refusal::new)? else {
            refuse!("There is no link for {name}; `forge share --list` lists them");
        };
        self.report.done.push(format!("Revoked the link of {name}"));
        Ok(())
    }
}
