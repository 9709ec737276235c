use super::*;

/// Each line is some `--set` values, separated by ` & `, then ` => ` and words that the refusal must have.
fn assert_all_refused(text: &str, table: &str) {
    for (set, words) in table.lines().filter_map(|line| line.trim().split_once(" => ")) {
        assert_refused(text, &set.split(" & ").collect::<Vec<_>>(), words);
    }
}

#[test]
fn faults_of_rate_networks_are_named() {
    assert_all_refused(
        RATES,
        r#"
        populations.y.bais=1 => did you mean `bias`
        populations.y.model=rtae => did you mean `rate`
        populations.y.size=2.5 => whole number
        populations.y.size=1e9 => limit is 100000000
        populations.y.tau=20 ms => has no `dt`
        populations.y.winners=3 => limit is 2
        populations.y.bias=[1, 2, 3] => has 3 values
        populations.y.bias={ expr = "1 / i" } => at i = 0
        populations.y.noise={ normal = [1, 1] } => must not be negative
        populations.y.shape=[2, 2] => is for 4 neurons
        populations.x={ model = "gaussian", covariance = [[1, 2], [2, 1]] } => negative eigenvalue
        populations.x={ model = "gaussian", size = 3, correlation = -0.6 } => from -0.5 to 1
        populations.x={ model = "patterns", data = [[1, 2, 3], [1]] } => row 2
        populations.x={ model = "patterns", data = [[1, 2, 3]], follows = "x" } => circle
        populations.x={ model = "poisson", size = 3, rate = 1 } => needs `dt`
        populations.x={ model = "signal", size = 3, value = "n" } & parameters.n=4 => both a variable
        populations.nul={ model = "rate", size = 1 } => cannot name a file
        variants."../up"={} => cannot name a file
        variants={ a = {}, A = {} } => letter case
        parameters.a={ expr = "b" } & parameters.b={ expr = "a" } => a -> b -> a
        parameters.unheard=1 => no expression reads it
        projections.w.from=x[2:9] => no range
        projections.w.from=y & projections.w.delay=0 => no delay
        projections.w.connect=one_to_one => sides of one size
        projections.w.connect={ indegree = 4 } => limit is 3
        projections.w.connect={ probability = "j" } => from 0 to 2
        projections.w.connect={ pairs = [[0, 2]] } => neuron 2 in row 1
        projections.w.connect={ pairs = [[0, 1, 0.5]] } => hold weights too
        projections.w.weights={ expr = "j" } => weight 2, outside
        projections.w.weights=[[1, 1], [1, 1], [1, 1]] => [post][pre]
        projections.w.delay=1.5 => nearest are 1 and 2
        projections.w.delay=[[1, 1, 1], [2, 2, 2]] => only the delay of spikes
        projections.w.receptor=v => for spikes
        projections.w.short_term={ u = 0.5, tau_rec = 10 } => does not spike
        projections.w.normalize={ l2 = 1, sum = 1 } => exactly one
        projections.w.prune={ below = 0.2, regrow = { probability = 1, weight = 0.1 } } => pruned at once
        projections.w.rule={ on_pre = "1" } => does not spike
        projections.w.rule={ dw = "trace(post, 5)" } => does not spike
        projections.w.rule={ dw = "v" } => no voltage
        projections.w.rule={ dw = "mean(x)" } => `tau` or `window`
        projections.w.rule={ dw = "mean(x, y)" } => constant
        projections.w.rule={ dw = "mean(x * y)", window = 5 } => both sides
        projections.w.rule={ dw = "delayed(x * y, 5)" } => both sides
        projections.w.rule={ dw = "delayed(x, -1)" } => has the delay
        projections.w.rule={ dw = "delayed(x, 1e9)" } => a delay of over
        projections.w.rule={ dw = "delayed(x, 5)", window = 5 } => unused
        projections.w.rule={ dw = "mean(x + randn(), 5)" } => random term
        projections.w.rule={ dw = "mean(cumsum_post(y), 5)" } => outside `dw`
        projections.w.rule={ dw = "x / k", k = 0 } => divides by zero
        projections.w.rule={ dw = "x", k = 1 } => no equation uses
        projections.w.rule={ dw = "k", k = "x" } => size 1 or 2
        projections.w.rule={ dw = "a", define = { a = "b", b = "a" } } => loop among definitions
        projections.w.rule={ dw = "tahn(x)" } => did you mean `tanh`
        projections.w.rule.window=5 => unused
        record.spikes=["y"] => has no spikes
        record={ activity = ["y"], only.y = [1, 1] } => twice
        record.weights=["w"] & steps=1e12 => limit is 1e12
        expect=[{ of = "w", meen = 1 }] => did you mean `mean`
        expect=[{ of = "w", regime = "saturate" }] => did you mean `saturated`
        expect=[{ of = "y", spikes = 1 }] => unknown
        charts.figures=["w.nrom"] => did you mean `norm`
        sweep.seed={ log = [0, 10], count = 3 } => cross 0
        sweep={ seed = { linear = [1, 1e4], count = 1e4 }, steps = { linear = [1, 1e4], count = 1e4 } } => limit
        "#,
    );
}

#[test]
fn faults_of_spiking_networks_are_named() {
    assert_all_refused(
        SPIKES,
        r#"
        duration=10 => needs its unit
        duration=0.25 ms => "0.2 ms" and "0.3 ms"
        populations.y.tau=1,000 ms => separate thousands
        populations.y.rest=5 Hz => must be a voltage
        populations.y.drive={ expr = "2 ms + 1 mV" } => a time and a voltage
        populations.y.background=[{ count = 1, rate = "1 Hz", weight = -1, receptor = "exc" }] => conductance
        populations.x.rate=20 kHz => more than once a step
        populations.x.rate=y => size 2
        populations.x={ model = "spike_times", times = [[1]] } => needs `unit`
        populations.x={ model = "spike_times", times = [[1]], unit = "ms", shift = "-2 ms" } => before the run
        populations.x={ model = "spike_times", times = [[1, 3]], unit = "ms", repeat = { every = "2 ms", count = 2 } } => two spikes
        projections.w.receptor=false => needs `receptor`
        projections.w.gain=-1 => conductance
        projections.w.weights={ normal = [1, 0.1] } => conductance
        projections.w.rule={ on_pre = "0.1" } => conductance
        projections.w.delay=[[1, 1, 1], [2, 2, 2]] => needs `delay_unit`
        projections.w.delay={ uniform = ["-1 ms", "1 ms"] } => negative
        projections.w.rule={ name = "hebb", eta = 0.1 } => needs its unit
        projections.w.rule="hebb" & parameters.eta=0.1 & title=eta => needs its unit
        projections.w.rule={ on_pre = "trace(post, tau)", tau = 20 } => has no unit
        projections.w.rule={ on_pre = "v - tau", tau = "1 ms" } => a voltage and a time
        projections.w.rule={ dw = "since(pre)" } => outside `on_pre`
        projections.w.rule={ on_pre = "w_max - w" } => finite `bounds`
        projections.w.rule={ on_pre = "1", eligibility = "1 s" } => reads it
        projections.w.rule={ on_pre = "1", every = "1 ms" } => no `dw`
        "#,
    );
}

#[test]
fn a_refusal_shows_the_file_the_line_and_the_word() {
    let text = RATES.replace(r#"name = "hebb""#, r#"dw = "etta * x""#);
    let error = open_in(Path::new(""), &text, &[]).err().unwrap();
    assert_eq!(error.line(), Some(5));
    let shown = error.to_string();
    let [line, marks] = ["etta * x", "^"].map(|part| shown.lines().find_map(|line| line.find(part)));
    assert!(
        shown.contains("test.toml:5") && shown.contains("did you mean `eta`") && line == marks,
        "{shown}"
    );
}

#[test]
fn definitions_may_double_but_not_run_deeper_than_the_limit() {
    let rule = |links: usize| {
        let chain: String = (0..links).map(|k| format!("d{k} = \"d{0} * d{0}\", ", k + 1)).collect();
        format!("projections.w.rule={{ dw = \"d0\", define = {{ {chain}d{links} = \"x\" }} }}")
    };
    assert!(circuit(RATES, &[&rule(150)]).projections[0].rule.is_some());
    assert_refused(RATES, &[&rule(900)], "limit");
}

/// Whatever one slip of the hand does to a file, it is read or refused.
#[test]
fn no_single_change_of_a_character_panics() {
    let mut refused = 0;
    for text in [RATES, SPIKES] {
        for (at, with) in (0..text.len()).flat_map(|at| ["", "0", "-", "µ"].map(|with| (at, with))) {
            let changed = format!("{}{with}{}", &text[..at], &text[at + 1..]);
            refused +=
                open_in(Path::new(""), &changed, &[]).err().map_or(0, |error| error.to_string().len().min(1));
        }
    }
    assert!(refused > 1000);
}

#[test]
fn too_many_made_patterns_are_refused_before_they_are_made() {
    let bars =
        "populations.x={ model = 'patterns', data = { bars = { shape = [100, 100], count = 40000 } } }";
    assert_refused(RATES, &[bars], "10000");
}
