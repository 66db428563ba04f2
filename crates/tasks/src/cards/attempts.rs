//! The fields of a card that belong to whatever runs it.

use std::path::Path;

use forge_model::action::Refusal;
use forge_model::ids::TaskId;
use forge_model::lenient::Scalar;

use super::deck::Deck;
use super::object::Object;
use super::{Contents, folder_of};
use crate::writing::turn;

pub fn max_attempts(root: &Path, id: &TaskId) -> Option<u32> {
    let Contents { texts, parsed, .. } = Contents::read(root).ok()?;
    let origin = &parsed.origins[parsed.position(id.as_str())?];
    Object::parse(&texts[origin.text][origin.span.clone()])
        .get::<Scalar>("max_attempts")?
        .whole()
        .filter(|&most| most > 0)
}

pub async fn note_attempt(root: &Path, id: &TaskId, attempts: u32, context_hash: &str) -> Result<(), Refusal> {
    let mut deck = Deck::open(turn(&folder_of(root)).await?, root)?;
    let Some((card, mut object)) = deck.card(id).cloned().zip(deck.object(id)) else { return Ok(()) };
    object.set("attempts", attempts);
    object.set("context_hash", context_hash);
    deck.put(&card, object);
    deck.save()
}
