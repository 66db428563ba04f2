//! Copies a host's ledger and feed into `forge.db`, so that no report waits for a host, and nothing goes when one does.

use std::time::Duration;

use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::activity::{Entry, Kind, TEXT_LENGTH};
use forge_model::format::shorten;
use forge_model::ids::HostName;
use forge_model::peer::{Answer, Peer, Query};
use forge_model::refuse;
use forge_model::spend::usage::CallGroup;
use forge_store::Store;

use crate::layout::Layout;
use crate::remote::Remote;

/// No quarter of an hour has more of anything. Larger counts could make every sum overflow.
const LARGEST_COUNT: u64 = 100_000_000_000;
/// Twenty workers that never rest make this many in about three years.
const MOST_SUMS: u64 = 2_000_000;
const LONGEST_NAME: usize = 1_000;
/// A tool's call that has not ended by then is not asked about again.
const LONGEST_CALL: Duration = Duration::from_hours(6);

impl Remote {
    /// Says whether there was anything to copy.
    pub async fn copy_ledger(&self, store: &Store) -> Result<bool, Refusal> {
        let mut has_copied = false;
        loop {
            let (after, _) = store.host_cursors(self.name()).await?;
            let mut news = (self as &dyn Peer).ledger_news(after.clone()).await?;
            if news.cursor == after || news.quarters.is_empty() {
                return Ok(has_copied);
            }
            if store.copied_sums(self.name()).await? + news.groups.len() as u64 > MOST_SUMS {
                refuse!("it has sent more than {MOST_SUMS} sums");
            }
            for group in &mut news.groups {
                *group = accepted(self.name(), std::mem::take(group))?;
            }
            store.copy_ledger(self.name(), &after, &news).await?;
            has_copied = true;
            if !news.has_more {
                return Ok(true);
            }
        }
    }

    pub(crate) async fn copy_feed(&self, store: &Store, layout: &Layout) -> Result<(), Refusal> {
        let host = self.name();
        let (_, after) = store.host_cursors(host).await?;
        let open = store.open_entries(host, Timestamp::now() - LONGEST_CALL).await?;
        let open = open.iter().filter_map(|id| host.unqualify(id)).map(Into::into).collect();
        let Answer::FeedNews(mut news) = self.query(Query::FeedNews { after, open }).await? else {
            refuse!("it answered another question than it was asked");
        };
        if news.position == after && news.entries.is_empty() {
            return Ok(());
        }
        news.entries = news.entries.into_iter().filter_map(|entry| under_its_host(entry, layout)).collect();
        Ok(store.copy_feed(host, &news).await?)
    }
}

/// With its folders as places on its host.
pub fn accepted(host: &HostName, mut group: CallGroup) -> Result<CallGroup, Refusal> {
    let tokens = group.tokens;
    let counts = [tokens.input, tokens.output, tokens.cache_write_5m, tokens.cache_write_1h, tokens.cache_read];
    let owner = &mut group.owner;
    let folders = [&mut group.home, &mut owner.folder, &mut owner.workspace_folder];
    let mut lengths = vec![group.model.len(), owner.worker.as_ref().map_or(0, String::len)];
    lengths.extend(owner.conversation.iter().map(|id| id.as_str().len()));
    lengths.extend(owner.bead.iter().map(|id| id.as_str().len()));
    for folder in folders.into_iter().flatten() {
        lengths.push(folder.len());
        *folder = host.place(folder);
    }
    let is_too_many = counts
        .into_iter()
        .chain([group.calls, group.web_searches, group.prompt_band])
        .any(|count| count > LARGEST_COUNT);
    if is_too_many || lengths.into_iter().any(|length| length > LONGEST_NAME) {
        refuse!("it has sent a sum that cannot be true");
    }
    Ok(CallGroup { host: host.clone(), ..group })
}

/// A task's changes are told by its home alone.
fn under_its_host(entry: Entry, layout: &Layout) -> Option<Entry> {
    let place = entry.workspace.as_ref().and_then(|name| layout.named(name));
    if entry.kind == Kind::Task && !place.is_some_and(|place| place.is_home) {
        return None;
    }
    let short = |text: &str| shorten(text, LONGEST_NAME);
    Some(Entry {
        id: layout.host.qualify(short(&entry.id)),
        at: entry.at,
        kind: entry.kind,
        level: entry.level,
        host: layout.host.clone(),
        worker: entry.worker.as_deref().map(short),
        worker_id: entry.worker_id.map(|id| layout.host.qualify(short(id.as_str())).into()),
        bead: entry.bead.map(|id| short(id.as_str()).into()),
        workspace: place.map(|place| place.name.clone()),
        tool: entry.tool.as_deref().map(short),
        text: shorten(&entry.text, TEXT_LENGTH),
        headline: entry.headline.as_deref().map(short),
        detail: entry.detail.map(|screen| shorten(&screen, 10 * TEXT_LENGTH)),
        ended_at: entry.ended_at,
        is_running: false,
    })
}
