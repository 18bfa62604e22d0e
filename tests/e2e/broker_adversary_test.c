#define LEFT_OUT ""
#include "e2e/through_broker.h"

#include "e2e/adversary_test.c" // NOLINT(bugprone-suspicious-include)
