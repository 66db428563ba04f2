//! A bead as it is in a file, packed so that it survives a tracker.
//!
//! bd drops the fields that it does not know and keeps `metadata`, so all that only a card can say rides there.

use std::collections::{BTreeMap, HashSet};

use forge_model::Timestamp;
use forge_model::ids::TaskId;
use forge_model::lenient::Scalar;
use forge_model::task::{Status, Task};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest as _, Sha256};

use super::exported_asks;
use super::gist::{self, ADDED_BY_BD, second_of};
use super::object::{Object, raw};
use super::revisions::{Digest, Revisions};
use super::translate::{self, CARD_STASH};
use crate::record::Dialect;

/// In `metadata`.
const KEY: &str = "forge_card";

const KEPT_BY_BD: &str = "id title description design acceptance_criteria notes status priority issue_type assignee \
    owner labels dependencies comments created_at created_by updated_at started_at closed_at close_reason due_at \
    defer_until lease_expires_at heartbeat_at external_ref source_system spec_id estimated_minutes pinned is_template \
    ephemeral wisp";

/// Says which version of a card a bead was, and tells whether the bead has been edited since.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Seal {
    version: Digest,
    sum: String,
    second: i64,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Packed {
    seal: Option<Seal>,
    /// The card's own. The bead's can be later.
    updated_at: Option<Timestamp>,
    /// `bd import` does not change this on a bead that it has already.
    #[serde(skip_serializing_if = "Option::is_none")]
    defer_until: Option<Timestamp>,
    /// Those that bd would drop.
    fields: Object,
    /// Of the comments that the export numbered, by number.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    comment_times: BTreeMap<String, Box<RawValue>>,
}

/// Packs a bead that is this `version` of its card, and gives it the time `updated_at`.
pub(super) fn pack(bead: &mut Object, id: &TaskId, version: Digest, updated_at: Timestamp) {
    let seal = Seal { version, sum: gist::sum(bead), second: second_of(updated_at) };
    let mut metadata: Object = bead.get("metadata").unwrap_or_default();
    bead.split_off(&ADDED_BY_BD);
    let mut fields = bead.clone();
    fields.split_off(&KEPT_BY_BD.split(' ').collect::<Vec<_>>());
    if !metadata.is_empty() {
        fields.take("metadata");
    }
    let comment_times = number_comments(bead, id);
    metadata.set(
        KEY,
        Packed {
            seal: Some(seal),
            updated_at: bead.get("updated_at"),
            defer_until: bead.get("defer_until"),
            fields,
            comment_times,
        },
    );
    bead.take(CARD_STASH);
    bead.set("updated_at", updated_at);
    bead.set("metadata", metadata);
}

/// Undoes [`pack`]. An earlier FORGE packed nothing, and left `card` among the bead's fields.
fn unpack(bead: &mut Object, second: Option<i64>) -> Option<Seal> {
    let mut metadata: Object = bead.get("metadata")?;
    let packed: Packed = metadata.get(KEY)?;
    metadata.take(KEY);
    bead.set_optional("metadata", (!metadata.is_empty()).then_some(metadata));
    bead.fill_from(packed.fields);
    unnumber_comments(bead, &packed.comment_times);
    if packed.seal.as_ref().map(|seal| seal.second) == second {
        bead.set("updated_at", packed.updated_at);
        if is_written_by_bd(bead) {
            bead.set_optional("defer_until", packed.defer_until);
        }
    }
    packed.seal
}

/// [`pack`] leaves none of bd's counts.
fn is_written_by_bd(bead: &Object) -> bool {
    bead.has("comment_count")
}

/// Gives each comment that lacks an id what trackers need, and returns the times that they had.
///
/// br wants a number, and bd one that no other comment in its database has. So it is a digest, of 52 bits to be exact in any
/// reader of JSON. bd knows a comment again by its author, text and time, which must therefore be a whole second.
fn number_comments(bead: &mut Object, id: &TaskId) -> BTreeMap<String, Box<RawValue>> {
    let mut comments = gist::comments_of(bead);
    let mut times = BTreeMap::new();
    let mut used = HashSet::new();
    for comment in comments.iter_mut().filter(|comment| !comment.has("id")) {
        let written = comment.get::<Box<RawValue>>("created_at").unwrap_or_default();
        let time = comment.get::<Scalar>("created_at").and_then(|time| time.into_instant().ok()?);
        let digest = Sha256::digest(raw((id, gist::author_and_text(comment), time)).get());
        let mut number = digest[..7].iter().fold(0, |number, &byte| number << 8 | u64::from(byte)) >> 4;
        while !used.insert(number) {
            number += 1;
        }
        comment.set("id", number);
        comment.set("issue_id", id);
        comment.set("created_at", Timestamp::from_second(time.unwrap_or_default().as_second()).ok());
        times.insert(number.to_string(), written);
    }
    if !times.is_empty() {
        bead.set("comments", comments);
    }
    times
}

fn unnumber_comments(bead: &mut Object, times: &BTreeMap<String, Box<RawValue>>) {
    let mut comments = gist::comments_of(bead);
    if times.is_empty() || comments.is_empty() {
        return;
    }
    for comment in &mut comments {
        if let Some(time) = comment.get("id").and_then(Scalar::into_text).and_then(|number| times.get(&number)) {
            comment.split_off(&["id", "issue_id"]);
            comment.set("created_at", time);
        }
    }
    // bd orders those of one second by id.
    if is_written_by_bd(bead) {
        comments.sort_by_key(|comment| comment.get::<Timestamp>("created_at"));
    }
    bead.set("comments", comments);
}

/// A bead from a file, unpacked.
pub(super) struct Parcel {
    /// The bead as a card, and how that is written.
    pub card: Task,
    pub object: Object,
    pub asks: Vec<Object>,
    /// The bead's status in the file, if it was exported as `blocked` for a decision.
    pub held_status: Option<Status>,
    pub seal: Option<Seal>,
    pub sum: String,
    /// Of its `updated_at` in the file.
    pub second: Option<i64>,
}

impl Parcel {
    pub fn open(line: &str) -> Option<Self> {
        let mut bead = Object::parse(line);
        let second = bead.task(Dialect::Beads)?.updated_at.map(second_of);
        // bead-rs wraps each issue in a record.
        if let Some(issue) = bead.get("issue")
            && bead.has("record_type")
        {
            bead = issue;
        }
        let seal = unpack(&mut bead, second);
        let task = bead.task(Dialect::Beads)?;
        let sum = gist::sum(&bead);
        let asks = exported_asks::unpack(&bead);
        let held_status = translate::is_blocked_for_decision(&bead).then(|| task.status.clone());
        let object = translate::card_of(&task, bead);
        Some(Self { card: object.task(Dialect::Cards)?, object, asks, held_status, seal, sum, second })
    }

    /// Whether the card has said this, or has taken it in.
    pub fn is_among(&self, revisions: &Revisions) -> bool {
        let unbroken = self.seal.as_ref().filter(|seal| seal.sum == self.sum && Some(seal.second) == self.second);
        unbroken.is_some_and(|seal| revisions.has(&seal.version)) || revisions.has_been(&self.card, &self.object)
    }

    /// Whether it holds nothing that its card has not had. `last` is the bead when its file was last exchanged.
    pub fn is_known(&self, last: Option<&Self>, revisions: &Revisions) -> bool {
        // An edit by hand sets no time, so one that goes back to an earlier value looks like that earlier version.
        let is_edited_by_hand = last.is_some_and(|last| last.second == self.second && last.sum != self.sum);
        !is_edited_by_hand && !self.is_newly_opened(last) && self.is_among(revisions)
    }

    /// Whether someone has opened a bead that a decision held. Its card was `ready` all along, so that cannot tell.
    pub fn is_newly_opened(&self, last: Option<&Self>) -> bool {
        self.held_status == Some(Status::Open) && last.is_none_or(|last| last.held_status != self.held_status)
    }
}
