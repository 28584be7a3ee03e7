#!/usr/bin/env node
// npm links commands before it builds, so the link points here.
import '../../../dist/viewgate.js';
