//! A cost report for a spreadsheet.

use forge_model::spend::{Grouping, KeyedRow, Totals};

/// One line for each row. There is none for the total, so that a column can be summed.
pub fn costs(rows: &[KeyedRow], by: Grouping) -> std::io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let counts = ["calls", "input_tokens", "output_tokens", "cache_write_tokens", "cache_read_tokens"];
    writer.write_record(by.keys().map(<&str>::from).chain(counts).chain(["cost_usd", "unpriced_calls"]))?;
    for KeyedRow { keys, totals, .. } in rows {
        let Totals { calls, input_tokens, output_tokens, cache_write_tokens, cache_read_tokens, .. } = totals;
        let cost = (!totals.is_unpriced()).then(|| f64::from(totals.cost_usd).to_string());
        let counts = (calls, input_tokens, output_tokens, cache_write_tokens, cache_read_tokens);
        let keys: Vec<String> = keys.iter().map(|key| as_text(key)).collect();
        writer.serialize((keys, counts, cost, totals.unpriced_calls))?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// A spreadsheet runs a cell that starts like a formula, and a terminal obeys control characters.
fn as_text(cell: &str) -> String {
    let cell = cell.replace(char::is_control, " ");
    if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell }
}
