//! Interleaving the measurements, and showing their ratios.

/// One measurement, in milliseconds.
pub(crate) type Probe<'a> = Box<dyn FnMut() -> f64 + 'a>;

pub(crate) struct Row<'a> {
    pub(crate) work: &'static str,
    pub(crate) against: &'static str,
    pub(crate) target: f64,
    /// npamp, then what it is compared with.
    pub(crate) probes: [Probe<'a>; 2],
}

pub(crate) struct Outcome {
    work: &'static str,
    against: &'static str,
    target: f64,
    medians: [f64; 2],
    /// The first quartile, median and third quartile of the rounds' ratios.
    ratio: [f64; 3],
}

/// Each round runs every probe once, and the two sides take turns to go first.
pub(crate) fn measure(mut rows: Vec<Row<'_>>, rounds: usize) -> Vec<Outcome> {
    let mut samples = vec![Vec::new(); rows.len()];
    for round in 0..WARM_UP + rounds {
        for (row, samples) in rows.iter_mut().zip(&mut samples) {
            let mut pair = [0.0; 2];
            for side in [round % 2, 1 - round % 2] {
                pair[side] = row.probes[side]();
            }
            samples.extend((round >= WARM_UP).then_some(pair));
        }
    }
    let outcome =
        |(Row { work, against, target, .. }, samples): (Row<'_>, Vec<[f64; 2]>)| Outcome {
            work,
            against,
            target,
            medians: [0, 1].map(|side| quartiles(samples.iter().map(|pair| pair[side]))[1]),
            ratio: quartiles(samples.iter().map(|[ours, theirs]| ours / theirs)),
        };
    rows.into_iter().zip(samples).map(outcome).collect()
}

fn quartiles(values: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| values[values.len() * quarter / 4])
}

impl Outcome {
    /// Its row in a table that also gives the kilobytes that each side moved.
    pub(crate) fn with_octets(&self, [our_octets, their_octets]: [usize; 2]) -> String {
        let &Self { work, against, target, medians: [ours, theirs], ratio: [low, ratio, high] } =
            self;
        let [our_size, their_size] = [our_octets, their_octets].map(|octets| octets as f64 / 1e3);
        format!(
            "| {work} | {ours:.0} ms, {our_size:.0} KB | {theirs:.0} ms, {their_size:.0} KB ({against}) \
             | {ratio:.2} ({low:.2}-{high:.2}) | {target}, {} |",
            verdict(ratio <= target)
        )
    }
}

pub(crate) fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "**missed**" }
}

pub(crate) fn markdown(outcomes: &[Outcome]) -> String {
    let line = |&Outcome {
                    work,
                    against,
                    target,
                    medians: [ours, theirs],
                    ratio: [low, ratio, high],
                }| {
        let verdict = verdict(ratio <= target);
        format!(
            "| {work} | {ours:.3} | {theirs:.3} ({against}) | {ratio:.2} ({low:.2}-{high:.2}) | {target}, {verdict} |\n"
        )
    };
    let head = "| Work | npamp, ms | Compared with, ms | Ratio (quartiles) | Target |\n|---|---|---|---|---|\n";
    head.to_owned() + &outcomes.iter().map(line).collect::<String>()
}

/// A bar for each ratio, with a mark at its target.
pub(crate) fn chart(outcomes: &[Outcome]) -> String {
    let most =
        outcomes.iter().map(|outcome| outcome.ratio[1].max(outcome.target)).fold(1.0, f64::max);
    let width = |ratio: f64| (ratio / most * 320.0).round();
    let bar = |(index, &Outcome { work, against, target, ratio: [_, ratio, _], .. }): (
        usize,
        &Outcome,
    )| {
        let (top, colour) = (40 + index * 26, if ratio <= target { "#2b7a78" } else { "#c8553d" });
        format!(
            "<g transform='translate(360 {top})'><text x='-8' y='13' text-anchor='end'>{}</text>\
             <rect width='{}' height='18' fill='{colour}'/><path d='M{} -2v22' stroke='black' stroke-width='2'/>\
             <text x='330' y='13'>{ratio:.2} of {against}</text></g>\n",
            work.replace('`', ""),
            width(ratio),
            width(target),
        )
    };
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='890' height='{}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='430' y='22' text-anchor='middle'>npamp's cost as a ratio. Shorter is better, and the black mark is the target.</text>\n{}</svg>\n",
        50 + outcomes.len() * 26,
        outcomes.iter().enumerate().map(bar).collect::<String>()
    )
}

const WARM_UP: usize = 3;
