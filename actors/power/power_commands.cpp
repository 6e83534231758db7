#include "actors/power/power_commands.hpp"

#include <utility>

#include "actors/power/driver.hpp"

namespace tutti::actors {

void PowerCommands::on_effects(const sites::SiteEffects& effects, Now /*now*/) {
  for (const sites::PowerCall& call : effects.power) {
    for (power::Errand& errand : power::errands_for(call, site_.config())) {
      (call.routine ? routine_ : urgent_)
          .run(std::move(errand.command),
               [this, read = std::move(errand.read)](const support::Outcome& outcome) {
                 for (const sites::PowerAnswer& answer : read(outcome)) {
                   site_.on_power_answer(answer, read_clocks());
                 }
               });
    }
  }
}

}  // namespace tutti::actors
