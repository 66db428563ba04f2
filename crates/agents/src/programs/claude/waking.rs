//! The tools by which Claude Code has itself woken after its turn.

use jiff::SignedDuration;
use serde::Deserialize;

use crate::log::Waking;

/// The result says what was really set, which can differ from what was asked for.
pub fn waking(tool: &str, arguments: &str, output: &str) -> Option<Waking> {
    let first_line = output.lines().next().unwrap_or_default();
    match tool {
        "Bash" | "PowerShell" if first_line.starts_with("Command ") && first_line.contains("background") => {
            Some(Waking::AfterAJob)
        }
        "Monitor" => Some(Waking::AfterAJob),
        "ScheduleWakeup" => Some(delay_in(first_line).map_or(Waking::NotAfterAll, Waking::After)),
        "CronCreate" if first_line.starts_with("Scheduled recurring") && is_hourly(arguments) => Some(Waking::EachHour),
        "CronDelete" => Some(Waking::OneRepeatFewer),
        _ => None,
    }
}

/// Or more often. A worker with a daily or weekly schedule is not in a loop.
fn is_hourly(arguments: &str) -> bool {
    #[derive(Deserialize)]
    struct Arguments {
        cron: String,
    }
    serde_json::from_str(arguments)
        .is_ok_and(|Arguments { cron }| cron.split_whitespace().skip(1).all(|field| field == "*"))
}

/// As in `Next wakeup scheduled for 22:51:00 (in 152s).`
fn delay_in(line: &str) -> Option<SignedDuration> {
    let seconds: u32 = line.split_once("(in ")?.1.split_once("s)")?.0.parse().ok()?;
    Some(SignedDuration::from_secs(seconds.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The results are the starts of Claude Code's own.
    #[test]
    fn a_job_a_timer_and_a_schedule_are_known_by_their_results() {
        let job = "Command running in background with ID: by3su1cye. Output is being written to: /tmp/a.output.";
        assert_eq!(waking("Bash", "", job), Some(Waking::AfterAJob));
        assert_eq!(waking("Bash", "", &format!("notes.txt:\n{job}")), None);
        let timer = "Next wakeup scheduled for 22:51:00 (in 152s). If you owe the user a status update this tick";
        assert_eq!(waking("ScheduleWakeup", "", timer), Some(Waking::After(SignedDuration::from_secs(152))));
        let schedule = "Scheduled recurring job 98b9a30d (Every 5 minutes). Next run: Jan 1 10:53pm.";
        assert_eq!(waking("CronCreate", r#"{"cron": "*/5 * * * *"}"#, schedule), Some(Waking::EachHour));
        assert_eq!(waking("CronCreate", r#"{"cron": "0 9 * * 1"}"#, schedule), None);
    }
}
