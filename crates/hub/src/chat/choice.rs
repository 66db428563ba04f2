//! Chooses the provider, from the settings or from what is on this machine.

use std::ffi::OsStr;
use std::time::Duration;

use forge_agents::programs::claude::{CLOUD_SWITCHES, Connection};
use forge_chat::api::{Anthropic, Endpoint, Key, OpenAi};
use forge_chat::{ClaudeCommand, Interpreter, Provider};
use forge_host::files::{self, MIB};
use forge_model::action::Refusal;
use forge_model::chat::{Answerer, ProviderKind};
use forge_model::refuse;
use forge_model::worker::Agent;
use forge_settings::{Address, ChatSettings, Environment};
use reqwest::Url;
use reqwest::redirect::Policy;

use crate::web;

const ANTHROPIC: &str = "https://api.anthropic.com";
const USUAL_MODEL: &str = "claude-sonnet-5-6";
/// A local model can take minutes to load.
const SILENCE: Duration = Duration::from_mins(5);

/// Who answers, with what is needed to reach them.
pub enum Choice {
    Api { provider: ProviderKind, base: Url, key: Option<Key>, model: String, max_tokens: u32 },
    Claude(ClaudeCommand),
    BuiltIn,
}

impl Choice {
    pub fn of(settings: &ChatSettings, environment: &Environment) -> Result<Self, Refusal> {
        let variables = &environment.variables;
        let text = |name: &str| {
            variables.get(name).map(|value| value.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty())
        };
        let key = |name: &str, is_bearer| text(name).map(|text| Key { text, is_bearer });
        let is_openai = settings.provider == Some(ProviderKind::Openai);
        let key = match &settings.api_key_env {
            Some(name) => match key(name, is_openai || name.ends_with("AUTH_TOKEN")) {
                None if !matches!(settings.provider, Some(ProviderKind::Claude | ProviderKind::BuiltIn)) => {
                    refuse!("{name}, which `chat.api_key_env` names, is not set")
                }
                found => found,
            },
            None if is_openai => None,
            None => key("ANTHROPIC_API_KEY", false).or_else(|| key("ANTHROPIC_AUTH_TOKEN", true)),
        };
        let claude = variables.find("claude");
        let connection = claudes_connection(environment);
        let is_on = |(name, value): (&OsStr, &OsStr)| {
            CLOUD_SWITCHES.iter().any(|switch| name == *switch) && !["", "0", "false"].iter().any(|off| value == *off)
        };
        let is_rerouted = connection.is_rerouted() || variables.iter().any(is_on);
        // The key is then likely to be that gateway's, and the person does not want their words sent past it.
        let only_claude_knows_the_way =
            is_rerouted && settings.api_key_env.is_none() && text("ANTHROPIC_BASE_URL").is_none();
        let detected = || match (&key, &claude) {
            (_, Some(_)) if only_claude_knows_the_way => ProviderKind::Claude,
            (_, None) if only_claude_knows_the_way => ProviderKind::BuiltIn,
            (Some(_), _) => ProviderKind::Anthropic,
            (None, Some(_)) => ProviderKind::Claude,
            (None, None) => ProviderKind::BuiltIn,
        };
        let model = |usual: &str| settings.model.clone().unwrap_or(usual.into());
        Ok(match (settings.provider.unwrap_or_else(detected), claude) {
            (ProviderKind::BuiltIn, _) => Self::BuiltIn,
            (ProviderKind::Claude, None) => refuse!("The chat provider is claude, which is not on PATH"),
            (ProviderKind::Claude, Some(program)) => Self::Claude(ClaudeCommand {
                program,
                model: model(&claudes_model(&connection, environment)),
                variables: variables.clone(),
                connection: Box::new(connection),
                own_path: environment.own_path(),
            }),
            (ProviderKind::Anthropic, _) if key.is_none() && settings.base_url.is_none() => {
                refuse!("The chat provider is anthropic, and ANTHROPIC_API_KEY is not set")
            }
            (provider, _) => {
                let of_the_machine = || text("ANTHROPIC_BASE_URL").unwrap_or(ANTHROPIC.into()).parse::<Address>();
                let base = settings.base_url.clone().map_or_else(of_the_machine, Ok);
                let base = base.or_else(|cause| refuse!("ANTHROPIC_BASE_URL is wrong: {cause}"))?.into();
                Self::Api { provider, base, key, model: model(USUAL_MODEL), max_tokens: settings.max_tokens }
            }
        })
    }

    pub fn answerer(&self) -> Answerer {
        match self {
            Self::Api { provider, base, model, .. } => {
                Answerer { provider: *provider, model: Some(model.clone()), host: Some(forge_chat::api::host_of(base)) }
            }
            Self::Claude(command) => command.answerer(),
            Self::BuiltIn => Answerer::BUILT_IN,
        }
    }

    pub fn into_provider(self) -> Result<Box<dyn Provider>, Refusal> {
        Ok(match self {
            Self::Api { provider, base, key, model, max_tokens } => {
                let client = web::client_for(&base).redirect(Policy::none()).connect_timeout(Duration::from_secs(15));
                let client = client.read_timeout(SILENCE).build().map_err(|error| Refusal::new(web::explain(error)))?;
                let endpoint = Endpoint { client, base, key, model, max_tokens, back_off: Duration::from_secs(1) };
                if provider == ProviderKind::Openai {
                    Box::new(OpenAi::new(endpoint))
                } else {
                    Box::new(Anthropic(endpoint))
                }
            }
            Self::Claude(command) => Box::new(command),
            Self::BuiltIn => Box::new(Interpreter),
        })
    }
}

fn claudes_connection(environment: &Environment) -> Connection {
    let homes = environment.agent_homes();
    let settings =
        homes.of(Agent::ClaudeCode).find_map(|home| files::read_text(&home.join(Connection::FILE), MIB).ok());
    settings.map(|json| Connection::from_settings(&json)).unwrap_or_default()
}

/// A gateway may serve only the model that Claude Code has been set to ask it for.
fn claudes_model(connection: &Connection, environment: &Environment) -> String {
    const NAME: &str = "ANTHROPIC_MODEL";
    let is_rerouted = connection.is_rerouted() || environment.variables.get("ANTHROPIC_BASE_URL").is_some();
    let in_the_settings = connection.variables().find(|(name, _)| *name == NAME).map(|(_, model)| model);
    let in_the_environment = environment.variables.get(NAME).map(|model| model.to_string_lossy().into_owned());
    let own = in_the_settings.or(in_the_environment).or_else(|| connection.model.clone());
    own.filter(|model| is_rerouted && !model.is_empty()).unwrap_or_else(|| "sonnet".into())
}
