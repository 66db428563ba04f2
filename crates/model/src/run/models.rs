//! Which model a task starts with, and which it moves up to after failures.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Run;
use crate::worker::Tier;

/// A model for each tier of task. With none, the agent chooses. These fields are the public JSON.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TierModels {
    pub premium: Option<String>,
    pub standard: Option<String>,
    pub budget: Option<String>,
    pub free: Option<String>,
}

impl TierModels {
    pub fn of(&self, tier: Tier) -> Option<&String> {
        match tier {
            Tier::Premium => self.premium.as_ref(),
            Tier::Standard => self.standard.as_ref(),
            Tier::Budget => self.budget.as_ref(),
            Tier::Free => self.free.as_ref(),
        }
    }

    /// The other models of the tiers above this one, the weakest first.
    pub fn above(&self, tier: Tier) -> Vec<String> {
        let higher =
            [Tier::Free, Tier::Budget, Tier::Standard, Tier::Premium].into_iter().skip_while(|&own| own != tier);
        let mut models = Vec::new();
        for model in higher.filter_map(|higher| self.of(higher)) {
            if Some(model) != self.of(tier) && !models.contains(model) {
                models.push(model.clone());
            }
        }
        models
    }
}

impl Run {
    /// For after a failure. A model that a person has chosen meanwhile stays.
    pub(super) fn move_up_a_model(&mut self) {
        let settings = &self.spec.settings;
        let mut later = settings.stronger_models.iter();
        let is_on_the_way = self.model == settings.model || later.any(|model| Some(model) == self.model.as_ref());
        if let Some(next) = later.next().filter(|_| is_on_the_way) {
            self.model = Some(next.clone());
        }
    }
}
