//! What the Conversations page shows, as its URL has it.

use forge_model::conversation::ConversationQuery;
use forge_model::ids::ConversationId;

use crate::urls::{parameter, url};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ConversationsPlace {
    pub query: ConversationQuery,
    pub open: Option<ConversationId>,
    pub reader: ReaderPlace,
}

/// Which of a conversation's messages are shown.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ReaderPlace {
    pub is_brief: bool,
    pub find: String,
    /// With none, it follows the end.
    pub before: Option<usize>,
}

impl ConversationsPlace {
    pub fn read(parameters: &[(String, String)]) -> Self {
        let mut query = ConversationQuery::default();
        // A mistyped parameter is left at its default, which the filters then show.
        parameters.iter().for_each(|(name, value)| _ = query.set(name, value));
        let given = |name| parameter(parameters, name);
        let reader = ReaderPlace {
            is_brief: given("brief").is_some(),
            find: given("find").unwrap_or_default().into(),
            before: given("before").and_then(|number| number.parse().ok()),
        };
        Self { query, open: given("conversation").map(Into::into), reader }
    }

    pub fn searching(words: &str) -> Self {
        Self { query: ConversationQuery { search: words.into(), ..ConversationQuery::default() }, ..Self::default() }
    }

    /// After a search it opens on the messages that have the first word, as the row's excerpt does.
    pub fn opening(self, open: Option<ConversationId>) -> Self {
        let find = self.query.search.split_whitespace().next().filter(|_| open.is_some()).unwrap_or_default().into();
        Self { open, reader: ReaderPlace { find, ..ReaderPlace::default() }, ..self }
    }

    pub fn at(mut self, offset: usize) -> Self {
        self.query.offset = offset;
        self
    }

    pub fn url(&self) -> String {
        let ReaderPlace { is_brief, find, before } = &self.reader;
        let own = [
            self.open.as_ref().map(|id| ("conversation", id.to_string())),
            is_brief.then(|| ("brief", "1".into())),
            (!find.is_empty()).then(|| ("find", find.clone())),
            before.map(|number| ("before", number.to_string())),
        ];
        url("/conversations", self.query.parameters().into_iter().chain(own.into_iter().flatten()))
    }
}
