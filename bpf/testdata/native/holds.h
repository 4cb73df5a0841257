/* No process is ever held. */
#pragma once

#define hold_for(note) (void)(note)
