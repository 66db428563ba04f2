//! Remembers each order, so that none is carried out twice and a hub can ask what came of one.
//!
//! An order has a file from before it is begun. Whoever carries it out holds that locked, and then writes the result.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use forge_host::files::{self, Lock, MIB};
use forge_model::action::Refusal;
use forge_model::ids::PlanId;
use forge_model::peer::Executed;
use forge_model::refuse;

use crate::wire::messages::Reply;

const MEMORY: Duration = Duration::from_hours(90 * 24);

#[derive(Debug, Clone)]
pub struct Orders {
    folder: PathBuf,
}

/// What is known of an order to whoever has its lock.
enum Record {
    Unheard(PathBuf, Lock),
    Known(Box<Reply>),
}

fn refused(reason: &str) -> Executed {
    Err(Refusal::new(reason)).into()
}

impl Orders {
    pub fn in_folder(folder: PathBuf) -> Self {
        let age = |file: &Path| file.metadata().ok()?.modified().ok()?.elapsed().ok();
        for file in files::list(&folder).into_iter().filter(|file| age(file) > Some(MEMORY)) {
            // One that stays is only clutter.
            let _ = fs::remove_file(file);
        }
        Self { folder }
    }

    pub async fn carry_out_once(&self, order: &PlanId, work: impl Future<Output = Executed>) -> Result<Reply, Refusal> {
        let begun = self.look_up(order).and_then(|record| {
            if let Record::Unheard(file, _) = &record {
                write(
                    file,
                    &refused("FORGE was stopped on that host while it did this, so only some of it may be done"),
                )?;
            }
            Ok(record)
        });
        match begun {
            Ok(Record::Unheard(file, _lock)) => {
                let mut executed = work.await;
                executed.cautions.extend(write(&file, &executed).err().map(|cause| cause.to_string()));
                Ok(Reply::Executed(executed))
            }
            Ok(Record::Known(reply)) => Ok(*reply),
            Err(cause) => Ok(Reply::Executed(Err(cause.so("nothing was done")).into())),
        }
    }

    /// An order that has not come may still be on its way, in a connection that is stuck. It is then too late.
    pub fn recall(&self, order: &PlanId) -> Result<Reply, Refusal> {
        match self.look_up(order)? {
            Record::Unheard(file, _lock) => {
                let executed = refused("The order never reached its host, so nothing was done");
                write(&file, &executed).map(|()| Reply::Executed(executed))
            }
            Record::Known(reply) => Ok(*reply),
        }
    }

    fn look_up(&self, order: &PlanId) -> Result<Record, Refusal> {
        if !order.as_str().chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            refuse!("That is no order's id");
        }
        let file = self.folder.join(format!("{order}.json"));
        let read = || {
            files::create_private_folder(&self.folder)?;
            let Some(lock) = Lock::if_free(&file.with_extension("lock"))? else {
                return Ok(Record::Known(Box::new(Reply::Running)));
            };
            Ok(match files::read_optional_text(&file, 16 * MIB)? {
                Some(text) => Record::Known(Box::new(Reply::Executed(serde_json::from_str(&text)?))),
                None => Record::Unheard(file.clone(), lock),
            })
        };
        read().map_err(|error| unusable(&file, &error))
    }
}

fn write(file: &Path, executed: &Executed) -> Result<(), Refusal> {
    let text = serde_json::to_vec(executed).map_err(Refusal::new)?;
    files::replace(file, &text).map_err(|error| unusable(file, &error))
}

fn unusable(file: &Path, error: &std::io::Error) -> Refusal {
    Refusal::new(format_args!("{} cannot be used: {}", file.display(), files::describe(error)))
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn lines(reply: Result<Reply, Refusal>) -> String {
        match reply.unwrap() {
            Reply::Executed(executed) => executed.report().lines().concat(),
            other => format!("{other:?}"),
        }
    }

    #[tokio::test]
    async fn an_order_is_carried_out_once_and_never_after_it_was_recalled() {
        let scratch = forge_testkit::Scratch::default();
        let orders = Orders::in_folder(scratch.path("orders"));
        let doing = async |words: &str| Executed::from(Ok(words.into()));
        let while_it_runs = async { Ok(lines(orders.recall(&"a".into()))).into() };
        assert_eq!(lines(orders.carry_out_once(&"a".into(), while_it_runs).await), "Running");

        assert_eq!(lines(orders.carry_out_once(&"b".into(), doing("first")).await), "first");
        assert_eq!(lines(orders.carry_out_once(&"b".into(), doing("second")).await), "first");
        assert_eq!(lines(orders.recall(&"b".into())), "first");

        let never = lines(orders.recall(&"c".into()));
        assert!(never.contains("nothing was done"));
        assert_eq!(lines(orders.carry_out_once(&"c".into(), doing("late")).await), never);

        let killed = orders.carry_out_once(&PlanId::from("d"), std::future::pending()).now_or_never().is_none();
        assert!(killed && lines(orders.recall(&"d".into())).contains("only some of it may be done"));
    }
}
