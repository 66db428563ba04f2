//! A repository's one poller. It is no process of its own: the loops of its runs take turns at it, by a lock and a file.
//! So they share one listing of what has changed and one back-off, and never have two requests under way.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use forge_host::files::{self, Lock, MIB};
use forge_model::Timestamp;
use forge_model::run::Remote;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::fault::Fault;
use crate::journal::unusable;
use crate::step::GLANCE;

const LONGEST_BACK_OFF: Duration = Duration::from_mins(15);
/// GitHub's limits are by the hour.
const LONGEST_ASKED_WAIT: Duration = Duration::from_mins(61);
/// With the usual poll, so many failures in a row take half an hour.
const LASTING_FAILURES: u32 = 7;

/// What the loops know in common.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shared {
    pub listed_at: Option<Timestamp>,
    /// By a pull request's number.
    pub marks: BTreeMap<u64, String>,
    outage: Option<Outage>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Outage {
    cause: String,
    failures: u32,
    failed_at: Timestamp,
    wait: Duration,
}

/// Whether `at` is less than `span` ago. A clock that has been set back must not make that last.
pub(super) fn is_within(span: Duration, at: Timestamp) -> bool {
    Duration::try_from(Timestamp::now().duration_since(at)).is_ok_and(|passed| passed < span)
}

#[derive(Debug, Clone)]
pub(crate) struct Poller {
    file: PathBuf,
    pub interval: Duration,
}

impl Poller {
    pub fn of(folder: &Path, remote: &Remote, interval: Duration) -> Self {
        let repository = format!("{}/{}", remote.server, remote.repository).to_lowercase();
        Self { file: folder.join(format!("{:08x}.json", crc32fast::hash(repository.as_bytes()))), interval }
    }

    /// It is only a cache, so one that cannot be read is as good as none.
    pub fn shared(&self) -> Shared {
        serde_json::from_str(&files::read_text(&self.file, MIB).unwrap_or_default()).unwrap_or_default()
    }

    pub fn is_cut_off(&self) -> bool {
        self.shared().outage.is_some_and(|outage| outage.failures >= LASTING_FAILURES)
    }

    /// Fails while the server is to be left alone.
    pub fn check_back_off(&self) -> Result<(), Fault> {
        let outage = self.shared().outage.filter(|outage| is_within(outage.wait, outage.failed_at));
        outage.map_or(Ok(()), |outage| Err(Fault::passing(outage.cause)))
    }

    /// Makes some requests, when it is this loop's turn.
    pub async fn ask<T>(&self, requests: impl AsyncFnOnce(&mut Shared) -> Result<T, Fault>) -> Result<T, Fault> {
        let _turn = self.turn().await?;
        self.check_back_off()?;
        let before = self.shared();
        let mut shared = before.clone();
        let result = requests(&mut shared).await;
        shared.outage = match &result {
            Err(Fault::Passing { cause, wait }) => Some(self.outage_after(before.outage.as_ref(), cause, *wait)),
            _ => None,
        };
        if shared != before {
            let text = serde_json::to_vec(&shared).unwrap_or_default();
            files::replace(&self.file, &text).map_err(|error| unusable(&self.file, &error))?;
        }
        result
    }

    fn outage_after(&self, earlier: Option<&Outage>, cause: &str, asked: Option<Duration>) -> Outage {
        let failures = earlier.map_or(0, |outage| outage.failures);
        let own = self.interval.saturating_mul(1 << failures.min(16)).min(LONGEST_BACK_OFF);
        let wait = own.max(asked.unwrap_or_default().min(LONGEST_ASKED_WAIT));
        Outage { cause: forge_secrets::mask(cause), failures: failures + 1, failed_at: Timestamp::now(), wait }
    }

    async fn turn(&self) -> Result<Lock, Fault> {
        let file = self.file.with_extension("lock");
        files::create_private_folder(file.parent().unwrap_or(&file)).map_err(|error| unusable(&file, &error))?;
        loop {
            match Lock::if_free(&file).map_err(|error| unusable(&file, &error))? {
                Some(lock) => return Ok(lock),
                None => sleep(GLANCE).await,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn one_loops_failure_holds_the_others_back_for_longer_each_time() {
        let folder = tempfile::tempdir().unwrap();
        let poller = Poller { file: folder.path().join("shop.json"), interval: Duration::from_secs(30) };
        let down = Fault::passing("It is down");
        assert_eq!(poller.ask(async |_| Err::<(), _>(down.clone())).await, Err(down.clone()));
        assert_eq!(poller.clone().ask(async |_| Ok("it was asked")).await, Err(down));

        let next = |earlier: &Outage| Some(poller.outage_after(Some(earlier), "", None));
        let outages = std::iter::successors(poller.shared().outage, next);
        let waits: Vec<u64> = outages.take(7).map(|outage| outage.wait.as_secs()).collect();
        assert_eq!(waits, [30, 60, 120, 240, 480, 900, 900]);
        assert_eq!(poller.outage_after(None, "", Some(Duration::from_secs(2_000))).wait.as_secs(), 2_000);
    }
}
