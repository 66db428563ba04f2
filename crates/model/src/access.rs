//! Who is asking, and what they may do.

use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ids::{ShareId, WorkspaceName};
use crate::refusal::Refusal;
use crate::views::SafeHtml;
use crate::{BadValue, refuse};

/// The header, query parameter and name in the browser's storage of a sign-in's second secret.
pub const PAGE_KEY: &str = "forge-key";

const NAME_LIMIT: usize = 40;

/// What the holder of a link may do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    #[default]
    Viewer,
    Operator,
}

impl FromStr for Role {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        crate::parse_word(text, "a role")
    }
}

/// A named link. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub id: ShareId,
    pub name: String,
    pub role: Role,
    /// Also tools' arguments, prompts and logs. An operator always does.
    pub sees_screens: bool,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    /// The only ones that it shows. `None` is all of them, and what is in none.
    pub workspaces: Option<Vec<SharedWorkspace>>,
}

/// A workspace that a link is limited to. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SharedWorkspace {
    /// As it was called then.
    pub name: WorkspaceName,
    /// The link goes by this, since a name can pass to another project.
    pub path: String,
}

impl Share {
    /// As `shop and api`. `None` if it is not limited.
    pub fn workspaces_in_words(&self) -> Option<String> {
        let names: Vec<String> = self.workspaces.as_ref()?.iter().map(|one| one.name.to_string()).collect();
        Some(crate::format::list(&names, "and"))
    }
}

/// A request for a named link.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewShare {
    pub name: String,
    pub role: Role,
    pub sees_screens: bool,
    pub expires_at: Option<Timestamp>,
    /// The names or folders of those to limit it to. With none it is not limited.
    pub workspaces: Vec<String>,
}

/// All that the Share dialog shows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SharesView {
    pub shares: Result<Vec<Share>, Refusal>,
    /// Those that a link can be limited to.
    pub workspaces: Vec<WorkspaceName>,
}

impl NewShare {
    /// The name goes to trackers as the maker of each change.
    pub fn checked(self, now: Timestamp) -> Result<Self, Refusal> {
        let name = self.name.trim().to_owned();
        let is_plain = name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || " -_.@'".contains(c));
        if !is_plain || name.chars().count() > NAME_LIMIT {
            refuse!(
                "A link's name starts with a letter or digit, and is up to {NAME_LIMIT} of those, spaces and - _ . @ '"
            );
        }
        if self.expires_at.is_some_and(|end| end <= now) {
            refuse!("That link would have expired already");
        }
        Ok(Self { name, sees_screens: self.sees_screens || self.role == Role::Operator, ..self })
    }
}

/// It holds the token, which is given once and kept nowhere.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SharedLink {
    pub url: String,
    pub qr_code: SafeHtml,
}

impl std::fmt::Debug for SharedLink {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("SharedLink")
    }
}

/// The person that a request comes from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Who {
    /// The holder of the token in `FORGE_HOME/token`.
    #[default]
    Owner,
    Guest(Share),
    /// Whoever shows a sign-in's cookie without its page key. A browser does so for a page, and gives the cookie to every
    /// other port of the host too.
    Onlooker,
}

/// What a route or an action needs of the person who asks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Right {
    Read,
    SeeScreens,
    Act,
    Share,
}

impl Who {
    pub fn may(&self, right: Right) -> bool {
        match (self, right) {
            (Self::Owner, _) | (_, Right::Read) => true,
            (Self::Guest(share), Right::SeeScreens) => share.sees_screens,
            (Self::Guest(share), Right::Act) => share.role == Role::Operator,
            (Self::Guest(_), Right::Share) | (Self::Onlooker, _) => false,
        }
    }

    pub fn check(&self, right: Right) -> Result<(), Refusal> {
        match right {
            _ if self.may(right) => Ok(()),
            _ if *self == Self::Onlooker => {
                refuse!("A cookie is not enough for this; send the token as `Authorization: Bearer TOKEN`")
            }
            Right::Read | Right::SeeScreens => refuse!("Your link does not show screens, commands or prompts"),
            Right::Act => refuse!("Your link is a viewer's, which can change nothing"),
            Right::Share => refuse!("Only the owner can do that"),
        }
    }

    /// What their own things, such as their conversations, are kept under. A later link of the same name is someone else.
    pub fn person(&self) -> String {
        match self {
            Self::Owner => "owner".into(),
            Self::Guest(share) => format!("link:{}", share.id),
            Self::Onlooker => "onlooker".into(),
        }
    }
}
