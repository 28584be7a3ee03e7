import { Fault } from '@viewgate/core';

/** `data`: some row is at fault. `passing`: try again later. `setup`: somebody must mend something. */
export type ErrorClass = 'data' | 'passing' | 'setup';

/**
 * Every code that is not here is `setup`, so an unknown error holds the stream and never costs a row. Some data codes
 * also arise from a broken query; a probe with no rows tells the two apart.
 */
export const SERVER_ERRORS: Readonly<Record<Exclude<ErrorClass, 'setup'>, Readonly<Record<string, number>>>> = {
  data: {
    CANNOT_PARSE_TEXT: 6,
    SIZES_OF_COLUMNS_DOESNT_MATCH: 9,
    PARAMETER_OUT_OF_BOUND: 12,
    SIZE_OF_FIXED_STRING_DOESNT_MATCH: 19,
    CANNOT_PARSE_ESCAPE_SEQUENCE: 25,
    CANNOT_PARSE_QUOTED_STRING: 26,
    CANNOT_PARSE_INPUT_ASSERTION_FAILED: 27,
    CANNOT_PRINT_FLOAT_OR_DOUBLE_NUMBER: 28,
    // What toUInt32('') throws.
    ATTEMPT_TO_READ_AFTER_EOF: 32,
    BAD_ARGUMENTS: 36,
    CANNOT_PARSE_DATE: 38,
    CANNOT_PARSE_DATETIME: 41,
    ILLEGAL_TYPE_OF_ARGUMENT: 43,
    ILLEGAL_COLUMN: 44,
    TYPE_MISMATCH: 53,
    ARGUMENT_OUT_OF_BOUND: 69,
    CANNOT_CONVERT_TYPE: 70,
    CANNOT_PARSE_NUMBER: 72,
    INCORRECT_DATA: 117,
    INCORRECT_RESULT_OF_SCALAR_SUBQUERY: 125,
    ILLEGAL_INDEX: 127,
    TOO_LARGE_ARRAY_SIZE: 128,
    CANNOT_READ_ARRAY_FROM_TEXT: 130,
    TOO_LARGE_STRING_SIZE: 131,
    ZERO_ARRAY_OR_TUPLE_INDEX: 135,
    ILLEGAL_DIVISION: 153,
    SIZES_OF_ARRAYS_DONT_MATCH: 190,
    TOO_DEEP_RECURSION: 306,
    VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE: 321,
    CANNOT_CONVERT_CHARSET: 346,
    CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN: 349,
    INDEX_OF_POSITIONAL_ARGUMENT_IS_OUT_OF_RANGE: 353,
    SIZES_OF_NESTED_COLUMNS_ARE_INCONSISTENT: 366,
    CANNOT_PARSE_UUID: 376,
    NO_COMMON_TYPE: 386,
    FUNCTION_THROW_IF_VALUE_IS_NON_ZERO: 395,
    DECIMAL_OVERFLOW: 407,
    CANNOT_COMPILE_REGEXP: 427,
    CANNOT_PARSE_DOMAIN_VALUE_FROM_STRING: 441,
    HYPERSCAN_CANNOT_SCAN_TEXT: 447,
    // What decrypt() throws on bytes that it did not encrypt.
    OPENSSL_ERROR: 454,
    CANNOT_PARSE_BOOL: 467,
    VIOLATED_CONSTRAINT: 469,
    CANNOT_FORMAT_DATETIME: 490,
    AGGREGATE_FUNCTION_THROW: 503,
    CANNOT_READ_MAP_FROM_TEXT: 563,
    CANNOT_NORMALIZE_STRING: 621,
    UNEXPECTED_DATA_AFTER_PARSED_VALUE: 632,
    CANNOT_PARSE_IPV4: 675,
    CANNOT_PARSE_IPV6: 676,
    UNKNOWN_ELEMENT_OF_ENUM: 691,
  },
  passing: {
    UNEXPECTED_END_OF_FILE: 3,
    CANNOT_READ_FROM_ISTREAM: 23,
    CANNOT_READ_ALL_DATA: 33,
    CANNOT_READ_FROM_FILE_DESCRIPTOR: 74,
    CANNOT_WRITE_TO_FILE_DESCRIPTOR: 75,
    RECEIVED_ERROR_FROM_REMOTE_IO_SERVER: 86,
    CANNOT_READ_FROM_SOCKET: 95,
    CANNOT_WRITE_TO_SOCKET: 96,
    TIMEOUT_EXCEEDED: 159,
    TOO_SLOW: 160,
    READONLY: 164,
    CANNOT_ALLOCATE_MEMORY: 173,
    DNS_ERROR: 198,
    QUOTA_EXCEEDED: 201,
    TOO_MANY_SIMULTANEOUS_QUERIES: 202,
    NO_FREE_CONNECTION: 203,
    CANNOT_FSYNC: 204,
    SOCKET_TIMEOUT: 209,
    NETWORK_ERROR: 210,
    QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING: 216,
    TABLE_IS_DROPPED: 218,
    NO_ZOOKEEPER: 225,
    ABORTED: 236,
    MEMORY_LIMIT_EXCEEDED: 241,
    TABLE_IS_READ_ONLY: 242,
    NOT_ENOUGH_SPACE: 243,
    UNEXPECTED_ZOOKEEPER_ERROR: 244,
    TOO_MANY_PARTS: 252,
    NO_ACTIVE_REPLICAS: 254,
    NO_AVAILABLE_REPLICA: 265,
    ALL_CONNECTION_TRIES_FAILED: 279,
    TOO_FEW_LIVE_REPLICAS: 285,
    UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE: 286,
    REPLICA_IS_NOT_IN_QUORUM: 289,
    UNKNOWN_STATUS_OF_INSERT: 319,
    RECEIVED_ERROR_TOO_MANY_REQUESTS: 364,
    SESSION_NOT_FOUND: 372,
    SESSION_IS_LOCKED: 373,
    PART_IS_TEMPORARILY_LOCKED: 384,
    QUERY_WAS_CANCELLED: 394,
    EXTERNAL_SERVER_IS_NOT_RESPONDING: 410,
    REPLICA_STATUS_CHANGED: 416,
    SYSTEM_ERROR: 425,
    CANNOT_SCHEDULE_TASK: 439,
    DEADLOCK_AVOIDED: 473,
    S3_ERROR: 499,
    AZURE_BLOB_STORAGE_ERROR: 500,
    CACHE_DICTIONARY_UPDATE_FAIL: 510,
    NOT_INITIALIZED: 667,
    TOO_MANY_MUTATIONS: 692,
    ASYNC_LOAD_CANCELED: 696,
    USER_SESSION_LIMIT_EXCEEDED: 700,
    TABLE_IS_BEING_RESTARTED: 733,
    QUERY_WAS_CANCELLED_BY_CLIENT: 735,
    SERVER_OVERLOADED: 745,
    HTTP_CONNECTION_LIMIT_REACHED: 762,
    KEEPER_EXCEPTION: 999,
    POCO_EXCEPTION: 1000,
  },
};

const DATA_CODES = new Set(Object.values(SERVER_ERRORS.data));
const PASSING_CODES = new Set(Object.values(SERVER_ERRORS.passing));

/** It shares its code with "too many parts", but never passes. */
const TOO_MANY_PARTITIONS = 'Too many partitions for single INSERT block';

/** It comes as BAD_ARGUMENTS, like many a row's error. */
const MISSING_DICTIONARY = /^(Code: 36\. DB::Exception: )?Dictionary \(.+\) not found/;

const LONGEST_MESSAGE = 2_000;

export function classify(code: number, message: string): ErrorClass {
  if (DATA_CODES.has(code)) return MISSING_DICTIONARY.test(message) ? 'setup' : 'data';
  return PASSING_CODES.has(code) && !message.includes(TOO_MANY_PARTITIONS) ? 'passing' : 'setup';
}

function fixFor(name: string, message: string, errorClass: ErrorClass): string {
  if (message.includes(TOO_MANY_PARTITIONS)) {
    return 'viewgate sets that limit to the smallest deduplication window below the stream, up to 10,000. Raise that window, or partition more coarsely.';
  }
  if (name === 'TOO_MANY_PARTS') return 'Let merges catch up, and check that they are not stopped.';
  if (name === 'AUTHENTICATION_FAILED') return 'Check clickhouse.username and clickhouse.password.';
  if (name === 'ACCESS_DENIED') return 'Grant what the message names; docs/clickhouse.md lists every grant.';
  return errorClass === 'passing'
    ? 'It is retried; look at the server if it lasts.'
    : 'Mend it; the stream resumes by itself.';
}

/** An error that the server itself raised. A data error that nobody catches holds the stream like a set-up error. */
export class ServerError extends Fault {
  override readonly name = 'ServerError';
  readonly errorClass: ErrorClass;

  constructor(
    readonly serverCode: number,
    readonly serverName: string,
    serverMessage: string,
  ) {
    const errorClass = classify(serverCode, serverMessage);
    // A message quotes the value at fault, which can be megabytes long; its end names the view.
    const message =
      serverMessage.length > LONGEST_MESSAGE
        ? `${serverMessage.slice(0, LONGEST_MESSAGE / 2)} … ${serverMessage.slice(-LONGEST_MESSAGE / 2)}`
        : serverMessage.replace(/(?<=^Too many partitions.*?\))\..*?(?=: while pushing|$)/s, '');
    super(
      errorClass === 'passing' ? 'passing' : 'setup',
      errorClass === 'passing' ? 'clickhouse-busy' : 'clickhouse-refused',
      `${message.trim()} (${serverName})`,
      fixFor(serverName, serverMessage, errorClass),
    );
    this.errorClass = errorClass;
  }
}

/** Turns a data error into a value, since rows that throw are an expected outcome. */
export async function dataErrorOf(work: Promise<unknown>): Promise<ServerError | undefined> {
  try {
    await work;
    return undefined;
  } catch (error) {
    if (error instanceof ServerError && error.errorClass === 'data') return error;
    throw error;
  }
}
