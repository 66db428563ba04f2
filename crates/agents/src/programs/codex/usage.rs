//! The calls in a Codex rollout. Current versions log each twice, and older ones only as a running count.

use std::collections::HashMap;
use std::path::Path;

use forge_model::ids::ConversationId;
use forge_model::lenient::Scalar;
use forge_model::spend::{Call, Finding, RateLimit, Service, Speed, Tokens, served_by};
use forge_model::worker::Agent;
use serde::{Deserialize, Serialize};

use super::log::SESSIONS;
use super::tiers::Catalogue;
use crate::usage::{BadRecord, Layout, Line, Lineage, Reader, UsageLogs, count, has_extension, parse_if_it_mentions};

const CURRENT: UsageLogs = UsageLogs {
    folder: SESSIONS,
    layout: Layout::Tree,
    is_a_log: |file| has_extension(file, "jsonl"),
    reader: |_, _| Box::new(Rollout::default()),
    has_lineage: true,
};
pub const LOGS: &[UsageLogs] = &[CURRENT, UsageLogs { folder: "archived_sessions", ..CURRENT }];

/// Each thread's earliest ancestor. Old forks replay their ancestors' counts, which must get the same keys.
#[derive(Default)]
struct Ancestors(HashMap<ConversationId, ConversationId>);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Rollout {
    /// Its own id, and its earliest ancestor's.
    thread: Option<(ConversationId, ConversationId)>,
    /// For a subagent, the conversation that it works for.
    works_for: Option<ConversationId>,
    forked_from: Option<ConversationId>,
    /// When it began.
    branch: Option<String>,
    folder: Option<String>,
    model: Option<String>,
    provider: Option<String>,
    /// Of the Codex that began the thread.
    version: Option<String>,
    /// As the thread's settings last had it. They are logged only when they change.
    speed: Option<Speed>,
    /// Older versions log it with each turn.
    turn_speed: Speed,
    has_usage_records: bool,
    total: Tokens,
}

#[derive(Deserialize)]
struct Record {
    #[serde(default)]
    timestamp: Scalar,
    #[serde(default, rename = "type")]
    kind: Scalar,
    #[serde(default)]
    payload: Payload,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    #[serde(rename = "type")]
    kind: Scalar,
    id: Scalar,
    session_id: Scalar,
    forked_from_id: Scalar,
    source: Source,
    cwd: Scalar,
    git: Option<Checkout>,
    model: Scalar,
    model_provider: Scalar,
    cli_version: Scalar,
    service_tier: Scalar,
    thread_settings: Option<RunSettings>,
    response_id: Scalar,
    usage: Option<Usage>,
    info: Option<Counts>,
    rate_limits: Option<Limits>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Checkout {
    branch: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RunSettings {
    model_provider_id: Scalar,
    service_tier: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(untagged)]
enum Source {
    Subagent {
        subagent: Spawned,
    },
    Other(serde::de::IgnoredAny),
    #[default]
    Absent,
}

#[derive(Deserialize)]
struct Spawned {
    thread_spawn: Parent,
}

#[derive(Deserialize)]
struct Parent {
    parent_thread_id: ConversationId,
}

#[derive(Deserialize)]
struct Counts {
    total_token_usage: Option<Usage>,
    last_token_usage: Option<Usage>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    input_tokens: Scalar,
    cached_input_tokens: Scalar,
    cache_write_input_tokens: Scalar,
    output_tokens: Scalar,
}

#[derive(Deserialize)]
struct Limits {
    primary: Option<Limit>,
    secondary: Option<Limit>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Limit {
    used_percent: Option<f64>,
    window_minutes: Scalar,
    resets_at: Scalar,
}

impl Usage {
    /// Its input includes the cache.
    fn tokens(&self) -> Result<Tokens, BadRecord> {
        let cache_read = count(&self.cached_input_tokens, "cached_input_tokens")?;
        let cache_write_5m = count(&self.cache_write_input_tokens, "cache_write_input_tokens")?;
        let input = count(&self.input_tokens, "input_tokens")?.saturating_sub(cache_read + cache_write_5m);
        Ok(Tokens {
            input,
            output: count(&self.output_tokens, "output_tokens")?,
            cache_write_5m,
            cache_write_1h: 0,
            cache_read,
        })
    }

    /// A count that is missing here is not zero: the next total would bring all the earlier calls in again.
    fn running_total(&self) -> Result<Tokens, BadRecord> {
        match (&self.input_tokens, &self.output_tokens) {
            (Scalar::Absent, _) => Err(BadRecord::Count("input_tokens")),
            (_, Scalar::Absent) => Err(BadRecord::Count("output_tokens")),
            _ => self.tokens(),
        }
    }
}

/// What a running total has added. Either may leave out how much was cached, so the whole prompt bounds its parts.
fn growth(before: Tokens, now: Tokens) -> Tokens {
    let parts = now.less(before);
    let prompt = now.prompt().saturating_sub(before.prompt());
    let cache_read = parts.cache_read.min(prompt);
    let cache_write_5m = parts.cache_write_5m.min(prompt - cache_read);
    Tokens { input: prompt - cache_read - cache_write_5m, cache_read, cache_write_5m, ..parts }
}

impl Reader for Rollout {
    fn name(&self) -> &'static str {
        "Codex"
    }

    fn share(&self, lineage: &mut Lineage) {
        lineage.shared::<Ancestors>().0.extend(self.thread.clone());
    }

    /// A fork's log first repeats what its parent did.
    fn is_a_subagents(&self, _: &Path) -> bool {
        let has_begun = self.speed.is_some() || self.has_usage_records || self.total.total() > 0;
        self.works_for.is_some() && (has_begun || self.forked_from.is_none())
    }

    fn forked_from(&self) -> Option<&ConversationId> {
        self.forked_from.as_ref()
    }

    fn read(&mut self, line: Line<'_>, lineage: &mut Lineage) -> Result<Vec<Finding>, BadRecord> {
        let kinds = [
            "\"token_usage_record\"",
            "\"token_count\"",
            "\"turn_context\"",
            "\"session_meta\"",
            "\"thread_settings_applied\"",
        ];
        let Some(Record { timestamp, kind, payload }) = parse_if_it_mentions(line.object()?, &kinds)? else {
            return Ok(Vec::new());
        };
        let at = timestamp.into_instant()?.unwrap_or(line.undated);
        let mut found = Vec::new();
        let counted = match (kind.into_prose().as_str(), payload.kind.clone().into_prose().as_str()) {
            ("session_meta", _) => return Ok(self.begin(payload, lineage.shared())),
            ("turn_context", _) => {
                self.model = payload.model.into_text().or(self.model.take());
                self.folder = payload.cwd.into_text().or(self.folder.take());
                self.turn_speed = Speed::named(&payload.service_tier.into_prose());
                None
            }
            ("event_msg", "thread_settings_applied") => {
                if let Some(settings) = payload.thread_settings {
                    self.speed = Some(Speed::named(&settings.service_tier.into_prose()));
                    self.provider = settings.model_provider_id.into_text().or(self.provider.take());
                }
                None
            }
            ("token_usage_record", _) => {
                self.has_usage_records = true;
                let key = format!("codex:{}", payload.response_id.into_text().ok_or(BadRecord::NoId)?);
                Some((key, payload.model.into_text(), payload.usage.unwrap_or_default().tokens()?))
            }
            ("event_msg", "token_count") => {
                let limits =
                    payload.rate_limits.into_iter().flat_map(|limits| [limits.primary, limits.secondary]).flatten();
                found.extend(limits.filter_map(|limit| {
                    let minutes = limit.window_minutes.whole()?;
                    let resets_at = limit.resets_at.into_instant().ok()??;
                    Some(Finding::Limit(RateLimit {
                        agent: Agent::Codex,
                        home: None,
                        minutes,
                        used_percent: limit.used_percent?,
                        resets_at,
                        as_of: at,
                    }))
                }));
                payload
                    .info
                    .filter(|_| !self.has_usage_records)
                    .map(|counts| self.next_count(counts, line))
                    .transpose()?
                    .flatten()
            }
            _ => None,
        };
        found.extend(counted.filter(|(.., tokens)| tokens.total() > 0).map(|(key, model, tokens)| {
            let model = model.or_else(|| self.model.clone());
            let asked = self.speed.unwrap_or(self.turn_speed);
            let name = model.as_deref().unwrap_or_default();
            let speed = lineage.shared::<Catalogue>().speed_sent(asked, name, self.version.as_deref());
            let model = model.map(|model| served_by(self.provider.as_deref(), model));
            Finding::Call(Call {
                service: Service { speed, us_only: false },
                conversation: self.works_for.clone().or_else(|| Some(self.thread.clone()?.0)),
                folder: self.folder.clone(),
                branch: self.branch.clone(),
                sidechain: self.works_for.is_some(),
                ..Call::new(key, at, model, tokens, Some(Agent::Codex))
            })
        }));
        Ok(found)
    }
}

impl Rollout {
    /// A later `session_meta` is an ancestor's, replayed.
    fn begin(&mut self, payload: Payload, ancestors: &mut Ancestors) -> Vec<Finding> {
        if self.thread.is_some() {
            return Vec::new();
        }
        let Some(id) = payload.id.into_text().map(ConversationId::from) else { return Vec::new() };
        let spawner = if let Source::Subagent { subagent } = payload.source {
            Some(subagent.thread_spawn.parent_thread_id)
        } else {
            None
        };
        self.forked_from = payload.forked_from_id.into_text().map(ConversationId::from);
        self.branch = payload.git.and_then(|git| git.branch.into_text());
        let parent = self.forked_from.clone().or_else(|| spawner.clone());
        let root = parent.map_or_else(|| id.clone(), |parent| ancestors.0.get(&parent).unwrap_or(&parent).clone());
        let session = payload.session_id.into_text().map(ConversationId::from).filter(|session| *session != id);
        self.works_for = spawner.map(|spawner| session.unwrap_or(spawner));
        self.folder = payload.cwd.into_text();
        self.provider = payload.model_provider.into_text();
        self.version = payload.cli_version.into_text();
        ancestors.0.insert(id.clone(), root.clone());
        self.thread = Some((id, root));
        Vec::new()
    }

    fn next_count(
        &mut self,
        counts: Counts,
        line: Line<'_>,
    ) -> Result<Option<(String, Option<String>, Tokens)>, BadRecord> {
        let total = counts.total_token_usage.map(|usage| usage.running_total()).transpose()?;
        let last = counts.last_token_usage.map(|usage| usage.tokens()).transpose()?;
        // A refresh of the status line repeats the count.
        let is_repeat = total.is_some_and(|total| total.total() == self.total.total());
        if is_repeat {
            return Ok(None);
        }
        let Some(tokens) = last.or_else(|| Some(growth(self.total, total?))) else { return Ok(None) };
        self.total = total.unwrap_or(self.total);
        let root = self.thread.as_ref().map_or("", |(_, root)| root.as_str());
        let place = total.map_or_else(|| format!("at{}", line.offset), Tokens::fingerprint);
        Ok(Some((format!("codex:{root}:{place}:{}", tokens.fingerprint()), None, tokens)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Three calls of 110 tokens, each logged twice, with one count of one line's total made null.
    fn read_with_a_null(field: &str, broken: usize, has_last: bool) -> (u64, Vec<String>) {
        let usage = |calls: u64| json!({"input_tokens": 100 * calls, "cached_input_tokens": 60 * calls, "output_tokens": 10 * calls});
        let mut reader = Rollout::default();
        let mut tokens = 0;
        let mut problems = Vec::new();
        for (number, calls) in [1, 1, 2, 2, 3, 3].into_iter().enumerate() {
            let mut info = json!({"total_token_usage": usage(calls), "last_token_usage": has_last.then(|| usage(1))});
            if number == broken {
                info["total_token_usage"][field] = Value::Null;
            }
            let text = json!({"type": "event_msg", "payload": {"type": "token_count", "info": info}}).to_string();
            let line = Line { text: text.as_bytes(), offset: number as u64, undated: Default::default() };
            match reader.read(line, &mut Lineage::default()).as_deref() {
                Ok([Finding::Call(call)]) => tokens += call.tokens.total(),
                Ok(found) => assert_eq!(found, []),
                Err(problem) => problems.push(problem.to_string()),
            }
        }
        (tokens, problems)
    }

    #[test]
    fn a_null_in_a_running_total_adds_no_tokens() {
        for (broken, has_last) in (0..6).flat_map(|line| [(line, false), (line, true)]) {
            assert_eq!(read_with_a_null("cached_input_tokens", broken, has_last), (330, vec![]));
            for field in ["input_tokens", "output_tokens"] {
                let problem = format!("its {field} is not a token count");
                assert_eq!(read_with_a_null(field, broken, has_last), (330, vec![problem]));
            }
        }
    }

    #[test]
    fn a_tier_holds_through_later_turns_until_the_settings_change() {
        let settings = |tier: Option<&str>| {
            let settings = json!({"service_tier": tier});
            json!({"type": "event_msg", "payload": {"type": "thread_settings_applied", "thread_settings": settings}})
        };
        let turn = json!({"type": "turn_context", "payload": {"model": "gpt-6.1-sol"}});
        let call =
            json!({"type": "token_usage_record", "payload": {"response_id": "r", "usage": {"output_tokens": 1}}});
        let mut reader = Rollout::default();
        let speed_after = |record: Value| {
            let mut read = |record: &Value| {
                let text = record.to_string();
                let line = Line { text: text.as_bytes(), offset: 0, undated: Default::default() };
                reader.read(line, &mut Lineage::default()).unwrap()
            };
            read(&record);
            let [Finding::Call(call)] = &read(&call)[..] else { panic!("no call") };
            call.service.speed
        };
        let records = [settings(Some("priority")), turn, settings(Some("flex")), settings(None)];
        assert_eq!(records.map(speed_after), [Speed::Fast, Speed::Fast, Speed::Flex, Speed::Standard]);
    }
}
