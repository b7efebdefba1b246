@0xc4f1b07e5a93d268;

interface Echo {
  echo @0 (body :Data) -> (body :Data);
  setCaller @1 (caller :Echo);
  echoThroughCaller @2 (body :Data) -> (body :Data);
}
