//! Which bd keeps a store. Any call of bd but a read-only one stamps the store with its version, so FORGE need not ask.

use std::path::Path;

use forge_host::files::{self, MIB};
use forge_model::task::BdSeries;

pub fn of(store: &Path) -> BdSeries {
    match files::read_text(&store.join(".local_version"), MIB) {
        Ok(version) => of_version(&version),
        // The stamp is older than Dolt, and is not committed.
        Err(_) if store.join("beads.db").exists() => BdSeries::Earlier,
        Err(_) => BdSeries::Current,
    }
}

fn of_version(version: &str) -> BdSeries {
    let numbers: Vec<u32> = version.trim().split(['.', '-', '+']).map_while(|part| part.parse().ok()).collect();
    match numbers[..] {
        [0, ..] | [1, 0 | 1, ..] | [1, 2, (2..), ..] => BdSeries::Earlier,
        _ => BdSeries::Current,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_is_not_in_order_of_version() {
        assert_eq!(["0.47.1", "1.1.0-rc.2", "1.2.2\n"].map(of_version), [BdSeries::Earlier; 3]);
        assert_eq!(["1.2.1", "1.3.0\n", "1.10.0", "HEAD-a3f8"].map(of_version), [BdSeries::Current; 4]);
    }
}
