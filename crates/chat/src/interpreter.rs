//! Answers with no model: a phrase that it knows becomes one call of a tool.

use std::sync::LazyLock;

use async_trait::async_trait;
use forge_model::action::Refusal;
use forge_model::chat::{Answerer, Block, PHRASES, Record};
use forge_model::format::list;
use forge_model::worker::{Agent, Tier, Worker, WorkerState};
use regex::{Regex, RegexBuilder};
use serde_json::{Map, Value};

use crate::provider::{AnswerContext, Provider, call, reply};

/// The provider that needs no model.
pub struct Interpreter;

type Arguments = &'static [(&'static str, &'static str)];

/// A tool, arguments that it always gets, and a pattern whose named groups are more of them. The first that fits counts.
/// A message must fit whole, so that no word of it, such as "not", is passed over.
#[rustfmt::skip]
const RULES: &[(&str, Arguments, &str)] = &[
    ("attention", &[], "(who|what) (needs|is waiting (for|on)|wants) (me|you|(my )?attention|help)|(does )?(anyone|anybody|anything) needs? (me|(my )?attention)|SHOW(inbox|attention)"),
    ("suggest_assignment", &[], "(suggest|recommend|find( me)? an? task for)( me)?( (the |an? |my )?idle (worker|agent))?( an?| some)?( next)?( (task|work|assignment|bead)s?)?( for (the |an? |my )?(idle )?(worker|agent)s?)?|SHOWsuggestions|what should (i|we|(the )?idle workers?) (do|work on)( next)?|what is next"),
    ("subscription_usage", &[], "SHOW((quota|subscription|budget|limit)s?( usage| status)?|usage)|how much (of my )?(quota|budget) (is |have i |do i have )?(left|used)"),
    ("cost_analytics", &[], "(HOW_MUCH (did|have) (i|we|they|(the |my |our )?(workers|agents)) spen[dt]|HOW_MUCH (was|is|has been|got|am i|are we) (being )?spen(t|ding)|HOW_MUCH (did|does|has) (it|this|that|everything)( all)? cost|SHOW(total )?(spend|spending|costs?|bill))PERIOD( in (?<workspace>\\S+?))?GROUPED"),
    ("cost_analytics", &[], "SHOW(this )?(?<timeframe>today|yesterday|week|month)'?s (spend|spending|costs?)GROUPED"),
    ("cost_analytics", &[], "HOW_MUCH (did|does|has) (this )?(?<timeframe>today|yesterday|week|month) cost( so far)?GROUPED"),
    ("cost_analytics", &[], "HOW_MUCH (did|has) (worker )?(?<spender>ID) spen[dt]PERIOD( in (?<workspace>\\S+?))?GROUPED"),
    ("cost_analytics", &[], "HOW_MUCH (did|does|has) (task |epic |worker )?(?<subject>ID)( in (?<workspace>\\S+?))? cost( me| us)?PERIODGROUPED"),
    ("cost_analytics", &[], "(HOW_MUCH ((did|have) (i|we) spen[dt]|(was|has been) spent) (on|by)|(what was the |SHOW)(total )?(cost|spend|spending|receipt) (of|for|on)) (task |epic |worker )?(?<subject>ID)( in (?<workspace>\\S+?))?PERIODGROUPED"),
    ("task_queue", &[("state", "all")], "(show|list)( me)? all( the)? TASKS"),
    ("task_queue", &[], "SHOWTASKS( that are)? (?<state>TASK_STATE)( in (?<workspace>\\S+?))?"),
    ("task_queue", &[], "SHOW((?<priority>p[0-4]) )?((?<state>TASK_STATE) )?TASKS( (about|matching) (?<search>.+?))?( labell?ed (?<label>\\S+?))?( in (?<workspace>\\S+?))?(,? ((sorted|ordered|ranked) )?by (?<sort>value( score)?|score|priority|age|blockers|updated))?"),
    ("task_queue", &[], "SHOW(?<state>TASK_STATE) (?<priority>p[0-4]) TASKS"),
    ("task_queue", &[], "SHOW(?<priority>p[0-4])s?"),
    ("task_queue", &[], "(what is|(what|which) TASKS (are|is)|(is (there )?)?anything|are (there )?any TASKS)( still| now)? (?<state>TASK_STATE)( in (?<workspace>\\S+?))?( now| right now)?"),
    ("task_queue", &[("state", "review")], "what (needs|do i (need|have) to|should i|is there to) review|SHOWreviews"),
    ("worker_status", &[], "SHOW((?<state>WORKER_STATE) )?(workers|agents|fleet|worker status|status)|what are (the |my )?(workers|agents) doing"),
    ("worker_status", &[], "(who is|what is|(which|what) (workers|agents) are) (?<state>WORKER_STATE)"),
    ("worker_status", &[], "(what is|how is) (?<worker>\\S+) (doing|working on)"),
    ("worker_status", &[], "(why is |how is |tell me about |describe |SHOW)(worker )?(?<known>ID)( (WORKER_STATE|blocked))?"),
    ("run_status", &[], "SHOWruns"),
    ("activity", &[("level", "warning")], "SHOW(recent |latest )?(errors|warnings|failures)|what went wrong"),
    ("activity", &[], "(what (has )?happened|SHOW(recent |latest )?(activity|logs?))( recently| lately)?( (of|for|with|to) (?<subject>ID))?"),
    ("task_detail", &[], "(what is blocking|who is blocking|(what|who) blocks|(what|which) TASKS (blocks?|(is|are) blocking)|what is (holding( up)?|stopping)|what holds( up)?|SHOWblockers (of|for|on)|describe|tell me about|why is) (task )?(?<task>ID)( up| blocked| stuck| waiting| waiting (on|for)| blocked (by|on))?( in (?<workspace>\\S+?))?"),
    ("task_detail", &[], "SHOW(task )?(?<task>\\S+[-.]\\S+?)(['’]s blockers| waiting (on|for)| blocked (by|on))?( in (?<workspace>\\S+?))?"),
    ("task_detail", &[], "(what does|why (can['’]?t|cannot|can not|isn['’]?t)|why is|is|can) (task )?(?<task>ID) (depend on|wait (on|for)|block|hold up|start|be started|(not )?ready|blocked|done|in review)( in (?<workspace>\\S+?))?"),
    ("task_queue", &[], "(find|search( for)?) (?<search>.+?)"),
    ("spawn_worker", &[], "(spawn|start|launch|add)( (?<count>\\d+|an?|another|NUMBERS))?( new| more)?( (?<model>\\S+?))? (worker|agent)s?( in (?<workspace>\\S+?))?( (on|for) (?<task>ID))?"),
    ("spawn_worker", &[], "(spawn|launch)( (?<count>\\d+|an?|another|NUMBERS))? (?<model>[a-z]\\S*?)( in (?<workspace>\\S+?))?"),
    ("assign_task", &[], "(assign|give) (task )?(?<task>ID) to WORKER"),
    ("direct_run", &[], "(?<order>pause|resume|stop) (the )?run (of |for )?(?<run>ID)"),
    ("direct_run", &[("order", "approve")], "(approve|merge) (?<run>ID)"),
    ("kill_worker", &[], "(kill|stop|terminate|shut down) WORKER"),
    ("pause_workers", &[], "pause WORKERS"),
    ("resume_workers", &[], "(resume|unpause) WORKERS"),
    ("interrupt_workers", &[], "interrupt WORKERS"),
    ("message_worker", &[], "(tell|message) WORKERS(:| to) (?<text>.+)"),
    ("create_task", &[], "(create|add|new)( an?)?( new)?( (?<priority>p[0-4]))? (?<type>task|bug|feature|chore|epic)( in (?<workspace>[^\\s:]+))?: (?<title>.+)"),
    ("edit_task", &[], "(set|make|move) (?<task>ID)( priority)?( to)? (?<priority>p[0-4])"),
    ("change_tasks", &[], "(?<change>defer) (?<tasks>ID)( (until|for) (?<value>.+))?"),
    ("change_tasks", &[], "(?<change>close|drop|reopen|release|undefer|comment)( on)? (?<tasks>ID)((:| because) (?<value>.+))?"),
    ("answer_decision", &[], "answer (?<id>ID)(:| with)? (?<answer>.+)"),
    ("start_run", &[], "run (task |epic )?(?<task>ID)( with (?<model>\\S+?))?"),
];

const NUMBERS: &str = "one|two|three|four|five|six|seven|eight|nine|ten";

/// The longer names first, since a shorter one can be part of one.
#[rustfmt::skip]
const SHORTHANDS: [(&str, &str); 11] = [
    ("HOW_MUCH", "(what|how much( money)?)"),
    ("PERIOD", "( so far)?( (for |in |over )?(this )?(?<timeframe>today|yesterday|(the (last|past) )?(week|7 days|30 days|month)|last month|all|total)( time)?)?( so far)?"),
    ("GROUPED", "( (by|per) (?<by>\\w+))?"),
    ("NUMBERS", NUMBERS),
    ("WORKERS", "(the )?(workers? )?(?<workers>[^\\s:]+?)( (the )?(worker|agent)s?)?"),
    ("WORKER_STATE", "waiting|stuck|dead|limited|working|running|busy|idle|paused"),
    ("WORKER", "(the |an? )?(worker )?(?<worker>\\S+?)( (worker|agent))?"),
    ("TASK_STATE", "ready|blocked|active|in progress|deferred|done|closed|open|failed|draft|((in|under|awaiting|(ready|waiting|up) for) (my )?)?review"),
    ("TASKS", "(tasks?|beads?|issues?|cards?|work|(task )?queue)"),
    ("SHOW", "((show|list|find|get|display|give|what are|what is)( me)? )?(all )?(the |my |our )?"),
    ("ID", "[^\\s:]+?"),
];

static PATTERNS: LazyLock<Vec<Option<Regex>>> = LazyLock::new(|| {
    let compile = |pattern: &str| {
        let spelt = SHORTHANDS.iter().fold(pattern.to_owned(), |pattern, (short, long)| pattern.replace(short, long));
        let spaced = spelt
            .replace(' ', "(?:\\s+)")
            .replace("what(?:\\s+)is", "what(?:\\s+is|['’]?s)")
            .replace("who(?:\\s+)is", "who(?:\\s+is|['’]?s)");
        let whole = format!(r"^\s*/?((please|(can|could|would)\s+you)\s+)*(?:{spaced})(,?\s+please)?[\s?.!]*$");
        RegexBuilder::new(&whole).case_insensitive(true).dot_matches_new_line(true).build().ok()
    };
    RULES.iter().map(|(.., pattern)| compile(pattern)).collect()
});

type Understood = (&'static str, Map<String, Value>);

/// Or what to say instead.
fn understand(message: &str, workers: &[Worker]) -> Result<Understood, String> {
    for ((tool, always, _), pattern) in RULES.iter().zip(PATTERNS.iter().flatten()) {
        let Some(found) = pattern.captures(message) else { continue };
        let given = || pattern.capture_names().flatten().filter_map(|name| Some((name, found.name(name)?.as_str())));
        if given().all(|(name, words)| could_be(name, words, workers)) {
            let arguments = always.iter().copied().chain(given()).map(|(name, words)| argument(name, words, workers));
            return Ok((
                tool,
                arguments.map(|found| found.map(|(name, value)| (name.into(), value))).collect::<Result<_, _>>()?,
            ));
        }
    }
    Err(help(message))
}

/// Keeps "six" from being taken for a model, and a worker for a task.
fn could_be(name: &str, words: &str, workers: &[Worker]) -> bool {
    let is_a_name = workers.iter().any(|worker| worker.name.eq_ignore_ascii_case(words));
    let is_no_plain_word = words.contains(|c: char| !c.is_alphabetic());
    match name {
        "model" => is_no_plain_word || Tier::of_model(words).is_some() || words.parse::<Agent>().is_ok(),
        "known" => is_a_name,
        "subject" | "spender" => is_a_name || is_no_plain_word,
        _ => true,
    }
}

/// People's words for a value, as the tool takes it.
fn argument<'a>(name: &'a str, words: &str, workers: &[Worker]) -> Result<(&'a str, Value), String> {
    let lower = words.to_lowercase();
    let is_a_name = workers.iter().any(|worker| worker.name == words);
    let in_state = forge_model::parse_word::<WorkerState>(words, "").ok().filter(|_| !is_a_name).map(|state| {
        Vec::from_iter(workers.iter().filter(|worker| worker.state == state).map(|worker| worker.name.clone()))
    });
    let value = match (name, lower.as_str(), in_state.as_deref()) {
        ("worker" | "workers", _, Some([])) => return Err(format!("No worker is {lower}.")),
        ("worker", _, Some([only])) => only,
        ("worker", _, Some(several)) => return Err(format!("{} are {lower}. Say which one.", list(several, "and"))),
        ("workers", _, Some(names)) => return Ok((name, names.into())),
        ("workers", "all" | "everyone" | "everybody" | "workers", _) => "all",
        ("model", name, _) if name.parse::<Agent>().is_ok() => return Ok(("agent", lower.into())),
        ("model", ..) if Tier::of_model(words).is_some() => &lower,
        ("sort", "value" | "value score", _) => "score",
        ("state", "in progress", _) => "active",
        ("state", "closed", _) => "done",
        ("state", "open", _) => "unfinished",
        ("state", state, _) if state.ends_with("review") => "review",
        ("timeframe", words, _) if words.ends_with("week") || words.ends_with("7 days") => "week",
        ("timeframe", words, _) if words.starts_with("the") || words.ends_with("days") => "thirty_days",
        ("timeframe", words, _) if words.starts_with("last") => "last_month",
        ("timeframe", "total", _) => "all",
        ("by", "task", _) => "bead",
        ("by", "project", _) => "workspace",
        ("state", "running" | "busy", _) => "working",
        ("known" | "spender", ..) => return Ok(("worker", words.into())),
        ("subject", ..) => return Ok((if is_a_name { "worker" } else { "task" }, words.into())),
        ("count", "a" | "an" | "another", _) => "1",
        ("count", word, _) if let Some(index) = NUMBERS.split('|').position(|own| own == word) => {
            return Ok((name, (index + 1).to_string().into()));
        }
        _ => words,
    };
    Ok((name, value.into()))
}

fn help(message: &str) -> String {
    let asks = ["help", "what can you do", ""].contains(&message.to_lowercase().trim_matches(['/', '?', ' ']));
    let phrases: String = PHRASES.iter().map(|phrase| format!("\n- {phrase}")).collect();
    let start = if asks { "" } else { "I did not understand that. " };
    format!("{start}I am the built-in interpreter, with no model, and I know phrases like these:\n{phrases}")
}

#[async_trait]
impl Provider for Interpreter {
    fn answerer(&self) -> Answerer {
        Answerer::BUILT_IN
    }

    async fn answer(&self, context: &dyn AnswerContext) -> Result<(), Refusal> {
        let said = |record| if let Record::Said(text) = record { Some(text) } else { None };
        let message = context.history().into_iter().rev().find_map(said).unwrap_or_default();
        let blocks = match understand(&message, &context.workers().await) {
            Ok((tool, arguments)) => {
                call(context, Answerer::BUILT_IN, tool, Value::Object(arguments).to_string()).await?;
                Vec::new()
            }
            Err(words) => vec![Block::Text(words)],
        };
        reply(context, Answerer::BUILT_IN, blocks).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call_for(message: &str) -> String {
        let Ok((tool, arguments)) = understand(message, &[]) else { return "nothing".into() };
        crate::tools::parse(tool, &Value::Object(arguments.clone()).to_string()).unwrap();
        let mut given: Vec<_> =
            arguments.iter().map(|(name, value)| format!(" {name}={}", value.as_str().unwrap())).collect();
        given.sort();
        format!("{tool}{}", given.concat())
    }

    #[test]
    fn every_rule_compiles_and_every_phrase_that_is_offered_is_known() {
        assert!(PATTERNS.iter().all(Option::is_some));
        for phrase in PHRASES {
            let phrase = &phrase.replace("TASK", "bd-1");
            assert!(understand(phrase, &[]).err().is_none_or(|words| words == "No worker is idle."), "{phrase}");
        }
    }

    #[test]
    fn phrases_and_their_variants_become_calls() {
        for (messages, call) in [
            ("Show me ready tasks sorted by value|list ready  beads by score", "task_queue sort=score state=ready"),
            ("Show P0 tasks|P0 issues?|what are my P0s", "task_queue priority=P0"),
            (
                "What's blocking bd-jkl.2?|why is bd-jkl.2 blocked|What’s blocking bd-jkl.2|show bd-jkl.2.",
                "task_detail task=bd-jkl.2",
            ),
            (
                "Suggest task for idle worker|what's next?|suggest tasks for the idle workers|find a task for the idle worker",
                "suggest_assignment",
            ),
            (
                "Assign bd-abc to sonnet-alpha|please give bd-abc to worker sonnet-alpha.",
                "assign_task task=bd-abc worker=sonnet-alpha",
            ),
            ("Spawn 2 sonnet workers|start two new Sonnet agents|spawn 2 sonnet", "spawn_worker count=2 model=sonnet"),
            ("spawn a codex worker in shop", "spawn_worker agent=codex count=1 workspace=shop"),
            ("Spawn six workers", "spawn_worker count=6"),
            ("what happened to bd-1?", "activity task=bd-1"),
            ("show tasks in progress|find active tasks", "task_queue state=active"),
            ("what's running?|find working agents", "worker_status state=working"),
            ("find round totals", "task_queue search=round totals"),
            ("spawn 3 workers", "spawn_worker count=3"),
            (
                "What did I spend today?|costs today|how much have we spent so far today|today's spend",
                "cost_analytics timeframe=today",
            ),
            (
                "What was spent?|how much has been spent so far|what's the total cost|what did it all cost",
                "cost_analytics",
            ),
            ("what was spent in the last 7 days|what did this week cost", "cost_analytics timeframe=week"),
            (
                "How much did sh-4912 cost?|what has task sh-4912 cost so far|cost of sh-4912|what was spent on sh-4912",
                "cost_analytics task=sh-4912",
            ),
            ("what did I spend in the last month|spend over the past 30 days", "cost_analytics timeframe=thirty_days"),
            ("what did I spend last month?", "cost_analytics timeframe=last_month"),
            ("spend this month|this month's spend", "cost_analytics timeframe=month"),
            ("How much did we spend in shop?|costs in shop.", "cost_analytics workspace=shop"),
            ("what did run-t-1 spend in shop?", "cost_analytics worker=run-t-1 workspace=shop"),
            ("what is in review in shop?|show tasks in review in shop", "task_queue state=review workspace=shop"),
            ("What are the tasks labelled ui?", "task_queue label=ui"),
            ("Can you find round totals?", "task_queue search=round totals"),
            ("Run sh-1 with claude-opus-5.", "start_run model=claude-opus-5 task=sh-1"),
            ("how much did sh-1 in shop cost today", "cost_analytics task=sh-1 timeframe=today workspace=shop"),
            ("what did api-3 spend in total", "cost_analytics timeframe=all worker=api-3"),
            (
                "what is in review|what's waiting for review?|which tasks are in review|tasks in review|what needs review",
                "task_queue state=review",
            ),
            (
                "what blocks sh-1|what does sh-1 depend on|why can't sh-1 start?|is sh-1 blocked|what is holding sh-1 up",
                "task_detail task=sh-1",
            ),
            ("spend this week by task", "cost_analytics by=bead timeframe=week"),
            ("Who needs me?|inbox|does anyone need me", "attention"),
            ("who's idle?|show idle workers", "worker_status state=idle"),
            ("kill api-3|can you stop worker api-3, please?", "kill_worker worker=api-3"),
            ("pause all workers|pause everyone|pause the workers", "pause_workers workers=all"),
            (
                "tell api-3: Run the tests|tell api-3 to Run the tests",
                "message_worker text=Run the tests workers=api-3",
            ),
            ("close bd-1: It is merged", "change_tasks change=close tasks=bd-1 value=It is merged"),
            ("answer bd-1-d1: Stripe", "answer_decision answer=Stripe id=bd-1-d1"),
            (
                "don't kill api-3|kill api-3 unless it is working|show tasks that are not ready|make me a sandwich|start all workers|spawn two|close bd-1 for now|new task list",
                "nothing",
            ),
        ] {
            messages.split('|').for_each(|message| assert_eq!(call_for(message), call, "{message}"));
        }
    }
}
