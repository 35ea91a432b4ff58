//! How often do the 95% intervals cover a planted odds ratio? `docs/methods/models.md` has the result.
//!
//! Run with `cargo run --release --example coverage [STUDIES]`.

use anyhow::{Context, Result};
use caseload::job::Job;
use caseload::stats::logistic::{Fit, logistic};
use caseload::stats::misclassification::{Accuracy, Beta, Exposure, Model, Parameter, Priors};
use caseload::stats::summary::{mean, quantile, sorted};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const ODDS_RATIO: f64 = 3.0;
const PEOPLE: usize = 3000;
/// The people who also take a test of the true exposure.
const TESTED: usize = 600;

#[derive(Clone, Copy)]
struct Scenario {
    name: &'static str,
    /// Without the outcome, and with it.
    sensitivity: [f64; 2],
    specificity: [f64; 2],
    /// Whether the tested are in the study, as with `--validation`, or are other people, as with typed priors.
    tested_within: bool,
    latent: bool,
}

const PLAIN: Scenario = Scenario {
    name: "Non-differential",
    sensitivity: [0.75; 2],
    specificity: [0.92; 2],
    tested_within: false,
    latent: false,
};

const SCENARIOS: [Scenario; 4] = [
    PLAIN,
    Scenario {
        name: "Differential: cases deny more",
        sensitivity: [0.85, 0.65],
        specificity: [0.95; 2],
        ..PLAIN
    },
    Scenario { name: "Tested within the study", tested_within: true, ..PLAIN },
    Scenario { name: "With --latent", latent: true, ..PLAIN },
];

struct Person {
    covariate: f64,
    exposed: bool,
    outcome: bool,
    report: bool,
}

impl Scenario {
    fn person(self, rng: &mut ChaCha8Rng) -> Person {
        let covariate = f64::from(rng.random_bool(0.4));
        let exposed = rng.random_bool(logistic(-1.2 + 0.7 * covariate));
        let outcome =
            rng.random_bool(logistic(-1.6 + 0.5 * covariate + ODDS_RATIO.ln() * f64::from(exposed)));
        let accuracy = if exposed { self.sensitivity } else { self.specificity };
        Person {
            covariate,
            exposed,
            outcome,
            report: exposed == rng.random_bool(accuracy[usize::from(outcome)]),
        }
    }

    fn accuracy(self, tested: &[Person], exposed: bool) -> Accuracy {
        let counted = |outcome: Option<bool>| {
            let alike = tested
                .iter()
                .filter(|p| p.exposed == exposed && outcome.is_none_or(|outcome| p.outcome == outcome));
            let right = alike.clone().filter(|person| person.report == exposed).count();
            Beta { right: 1.0 + right as f64, wrong: 1.0 + (alike.count() - right) as f64 }
        };
        match self.sensitivity[0] == self.sensitivity[1] {
            true => Accuracy { prior: counted(None), cases: None },
            false => Accuracy { prior: counted(Some(false)), cases: Some(counted(Some(true))) },
        }
    }

    /// One study's uncorrected and corrected log odds ratio, each with the ends of its interval.
    fn study(self, seed: u64) -> Result<[[f64; 3]; 2]> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let everyone: Vec<Person> = (0..PEOPLE + TESTED).map(|_| self.person(&mut rng)).collect();
        let (people, others) = everyone.split_at(PEOPLE);
        let tested = if self.tested_within { &people[..TESTED] } else { others };
        let outcome: Vec<bool> = people.iter().map(|person| person.outcome).collect();
        let columns =
            [people.iter().map(|p| p.covariate).collect(), people.iter().map(|p| p.report.into()).collect()];
        let fit = Fit::new(&outcome, &columns);
        let (estimate, (low, high)) =
            fit.coefficient(1).ok().zip(fit.interval(1)).context("No uncorrected estimate.")?;

        let known = |(row, person): (usize, &Person)| match self.tested_within && row < TESTED {
            true => Exposure::Verified(person.exposed),
            false => Exposure::Reported(person.report),
        };
        let [sensitivity, specificity] = [true, false].map(|exposed| self.accuracy(tested, exposed));
        let priors = Priors { sensitivity, specificity, effect: Priors::VAGUE_EFFECT, latent: self.latent };
        let model = Model::new(
            &outcome,
            &people.iter().enumerate().map(known).collect::<Vec<_>>(),
            &columns[..1],
            priors,
        );
        let draws = model.sample(seed, 1000.0, &Job::default(), (0.0, 1.0))?;
        let effect = sorted(&model.draws_of(&draws, Parameter::Effect).concat());
        Ok([[estimate.value, low, high], [mean(&effect), quantile(&effect, 0.025), quantile(&effect, 0.975)]])
    }
}

fn main() -> Result<()> {
    let studies: u64 =
        std::env::args().nth(1).map_or(Ok(500), |text| text.parse()).context("STUDIES is a number.")?;
    println!(
        "| scenario | uncorrected odds ratio | covers {ODDS_RATIO} | corrected odds ratio | covers {ODDS_RATIO} |"
    );
    println!("|---|---|---|---|---|");
    for (scenario, index) in SCENARIOS.into_iter().zip(0..) {
        let results =
            (0..studies).map(|study| scenario.study(index << 32 | study)).collect::<Result<Vec<_>>>()?;
        let [uncorrected, corrected] = [0, 1].map(|kind| {
            let estimates: Vec<f64> = results.iter().map(|result| result[kind][0]).collect();
            let covers = results
                .iter()
                .filter(|result| (result[kind][1]..=result[kind][2]).contains(&ODDS_RATIO.ln()));
            format!("{:.2} | {:.1}%", mean(&estimates).exp(), 100.0 * covers.count() as f64 / studies as f64)
        });
        println!("| {} | {uncorrected} | {corrected} |", scenario.name);
    }
    Ok(())
}
