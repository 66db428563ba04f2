//! What an alert says. It holds titles only, unless the owner has switched buttons on: a prompt's command may have a secret in it.

use forge_model::action::Step;
use forge_model::alerts::{Notice, page_of};
use forge_model::attention::Item;
use forge_model::chat::Proposal;
use forge_model::format::{counted, printable, shorten};
use forge_model::ids::CauseId;
use forge_secrets::mask;
use sha2::{Digest, Sha256};

pub const TITLE: &str = "FORGE needs you";
const MOST_LINES: usize = 10;
/// In characters.
const LONGEST_LINE: usize = 300;

#[derive(Debug)]
pub struct Message {
    /// It is withdrawn by this.
    pub id: String,
    pub title: &'static str,
    pub lines: Vec<String>,
    /// The path that a tap opens.
    pub page: String,
    pub items: Vec<Item>,
    pub prompt: Option<AnswerablePrompt>,
}

#[derive(Debug)]
pub struct AnswerablePrompt {
    pub text: String,
    /// Each a label and a token.
    pub buttons: Vec<(String, String)>,
}

impl Message {
    pub fn about(items: &[&Item]) -> Self {
        let items: Vec<Item> = items.iter().map(|item| without_secrets(item.for_an_alert())).collect();
        let mut lines: Vec<String> =
            items.iter().take(MOST_LINES).map(|item| shorten(&item.title_with_task(), LONGEST_LINE)).collect();
        if items.len() > lines.len() {
            lines.push(format!("and {}", counted(items.len() - lines.len(), "more item")));
        }
        let (id, page) = match &items[..] {
            [only] => (tag_of(&only.id), page_of(&only.id)),
            _ => (format!("all-{}", digest(items.iter().map(|item| item.id.as_str()))), "/".into()),
        };
        Self { id, title: TITLE, lines, page, items, prompt: None }
    }

    pub fn test() -> Self {
        let lines = vec!["This is a test. Alerts reach you here.".into()];
        Self { id: "test".into(), title: "FORGE", lines, page: "/".into(), items: Vec::new(), prompt: None }
    }

    pub fn notice(&self) -> Notice {
        /// A push holds 3,993 bytes, and a character can take six in JSON.
        const LONGEST_BODY: usize = 500;
        let body = shorten(&self.lines.join("\n"), LONGEST_BODY);
        Notice { tag: self.id.clone(), title: self.title.into(), body, page: self.page.clone() }
    }
}

/// `notify.js` tells the notification of one item from that of several by its start.
pub fn tag_of(cause: &CauseId) -> String {
    format!("item-{}", digest([cause.as_str()]))
}

/// Short enough for a push's topic.
fn digest<'a>(ids: impl IntoIterator<Item = &'a str>) -> String {
    hex::encode(&Sha256::digest(Vec::from_iter(ids).join("\n"))[..11])
}

fn without_secrets(mut item: Item) -> Item {
    // A line break would look like the start of another item.
    item.title = printable(&mask(&item.title));
    item.bead_title = item.bead_title.as_deref().map(mask);
    if let Some(Proposal { plan, .. }) = &mut item.plan {
        let steps = plan.steps.iter_mut().map(|(Step::Run(text) | Step::Write(text))| text);
        steps.chain(&mut plan.cautions).chain([&mut plan.title]).for_each(|text| *text = mask(text));
    }
    item
}
