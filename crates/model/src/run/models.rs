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
        let mut models: Vec<String> = Vec::new();
        for model in higher.filter_map(|higher| self.of(higher)) {
            // The settings can give a low tier a better model than the next has by default.
            let is_weaker = |last: &String| {
                Tier::of_model(model).zip(Tier::of_model(last)).is_some_and(|(own, last)| own as u8 > last as u8)
            };
            let is_a_step_up = !models.last().or(self.of(tier)).is_some_and(is_weaker);
            if is_a_step_up && Some(model) != self.of(tier) && !models.contains(model) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_never_moves_down_to_a_model_that_is_known_to_be_weaker() {
        let [premium, standard, budget, free] = ["opus", "sonnet", "haiku", "sonnet"].map(|name| Some(name.into()));
        let models = TierModels { premium, standard, budget, free };
        assert_eq!(models.above(Tier::Free), ["opus"]);
        assert_eq!(models.above(Tier::Budget), ["sonnet", "opus"]);
    }
}
