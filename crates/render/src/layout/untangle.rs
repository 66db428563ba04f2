//! Removes the crossings that swapping two neighbours in a layer can remove. dagre leaves these.

const MOST_SWEEPS: usize = 24;

/// `layers` holds the items `0..count`. Each segment joins an item to one in the next layer.
pub fn untangle(layers: &mut [Vec<usize>], segments: &[(usize, usize)]) {
    let count = layers.iter().map(Vec::len).sum();
    let mut places = vec![0; count];
    for (place, &item) in layers.iter().flat_map(|layer| layer.iter().enumerate()) {
        places[item] = place;
    }
    let mut lefts = vec![Vec::new(); count];
    let mut rights = vec![Vec::new(); count];
    for &(left, right) in segments {
        rights[left].push(right);
        lefts[right].push(left);
    }
    let crossings = |places: &[usize], upper: usize, lower: usize| -> usize {
        let on = |side: &[Vec<usize>]| -> usize {
            side[upper].iter().map(|&a| side[lower].iter().filter(|&&b| places[a] > places[b]).count()).sum()
        };
        on(&lefts) + on(&rights)
    };
    for _ in 0..MOST_SWEEPS {
        let mut has_improved = false;
        for layer in layers.iter_mut() {
            for place in 1..layer.len() {
                let upper = layer[place - 1];
                let lower = layer[place];
                if crossings(&places, lower, upper) < crossings(&places, upper, lower) {
                    layer.swap(place - 1, place);
                    places.swap(upper, lower);
                    has_improved = true;
                }
            }
        }
        if !has_improved {
            break;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_neighbours_swap_only_if_that_uncrosses_their_lines() {
        let mut layers = [vec![0, 1], vec![2, 3, 4], vec![5, 6]];
        untangle(&mut layers, &[(0, 2), (0, 3), (0, 4), (1, 3), (2, 5), (3, 6), (4, 5), (4, 6)]);
        assert_eq!(layers, [vec![0, 1], vec![2, 4, 3], vec![5, 6]]);
    }
}
